# A set of pixels of the input image, inside the rectangle that bounds it. Without runs, there is no mask.

uint32 x       # px, the rectangle's first column
uint32 y       # px, the rectangle's first row
uint32 width   # px
uint32 height  # px
uint32[] runs  # px, lengths of alternating runs over the rectangle, row by row: outside first, then inside
