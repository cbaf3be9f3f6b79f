"""Results for people to look at: plots, subtitles, tables, annotated video and the HTML page."""
