# A hand proposal of the localiser. The tracker confirms or rejects it.

Box box                    # px
float32 score              # value of the heatmap's peak, 0 to 1; 0 means that only box is given
float32 right_probability  # probability that it is a right hand, 0 to 1
float32 other_probability  # probability that the hand is not the wearer's, 0 to 1
