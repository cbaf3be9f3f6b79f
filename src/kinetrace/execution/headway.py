"""How far this process has come in its video. A worker tells its parent with each sign of life."""

frames_read = 0
