# A hand that is not the wearer's. It has no joints and causes no events.

Box box             # px
string side         # that person's own: "left" or "right"
float32 confidence  # probability, 0 to 1
