"""Files in, frames out; frames in, files out."""
