"""The run folder's formats, which writer and readers share. Nothing here imports Mesa."""
