"""The built-in list of object names."""

COMMON_OBJECT_NAMES = (
    # Kitchen and table
    *("bottle", "bowl", "can", "cup", "cutting board", "food container", "fork", "glass", "jar", "kettle", "knife"),
    *("lid", "pan", "plate", "pot", "spatula", "spoon", "tray"),
    # Food
    *("apple", "banana", "bread", "egg", "food package", "meat", "vegetable"),
    # Cleaning and care
    *("broom", "brush", "cloth", "comb", "paper towel", "pill box", "soap", "sponge", "spray bottle", "toothbrush"),
    *("trash can", "vacuum cleaner"),
    # Clothes and bedding
    *("bag", "blanket", "glasses", "pants", "pillow", "shirt", "shoe"),
    # Fixtures
    *("door handle", "drawer", "faucet", "light switch", "oven", "refrigerator", "toaster"),
    # Desk and leisure
    *("book", "box", "computer mouse", "headphones", "key", "keyboard", "laptop", "paper", "pen", "phone"),
    *("remote control", "toy", "wallet"),
    # Tools
    *("cable", "drill", "hammer", "pliers", "scissors", "screwdriver", "tape", "wrench"),
)
