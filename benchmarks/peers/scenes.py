"""PySceneDetect's content detector."""

import sys

from scenedetect import ContentDetector, detect

if __name__ == "__main__":
    for name in sys.argv[1:]:
        print(name, detect(name, ContentDetector()))
