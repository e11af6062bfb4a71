# One hand joint in the input image.

float64 x           # px from the left edge; may lie outside the image
float64 y           # px from the top edge; may lie outside the image
float64 confidence  # probability, 0 to 1; the hand model estimates a joint whose confidence is low
