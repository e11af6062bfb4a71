# A rectangle in pixels of the input image, from its top-left corner.

float64 x1  # px, left edge
float64 y1  # px, top edge
float64 x2  # px, right edge
float64 y2  # px, bottom edge
