method: neighbours
features: siglip
train:
  engine: torch # nothing is trained, so no worker has to start

small: {} # it has one size
