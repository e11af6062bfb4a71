"""Videos, images, frame directories, bags and cameras as streams of timed frames."""
