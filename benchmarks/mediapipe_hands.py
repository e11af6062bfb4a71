"""Runs MediaPipe Hands on one input as its documentation does: two hands, the default model, JSON Lines output.

Usage: mediapipe_hands.py INPUT OUTPUT. It runs on MediaPipe's Python 3.12.
"""

import json
import sys
from pathlib import Path

import cv2
import mediapipe


def main(input_path: Path, output_path: Path) -> None:
    capture = cv2.VideoCapture(str(input_path / "%d.jpg" if input_path.is_dir() else input_path))
    with mediapipe.solutions.hands.Hands(max_num_hands=2) as detector, output_path.open("w") as output_file:
        while capture.grab():
            _, image = capture.retrieve()
            hands = detector.process(cv2.cvtColor(image, cv2.COLOR_BGR2RGB)).multi_hand_landmarks or []
            joints = [[(joint.x, joint.y, joint.z) for joint in hand.landmark] for hand in hands]
            print(json.dumps(joints), file=output_file)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
