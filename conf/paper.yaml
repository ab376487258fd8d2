# Both papers' own recipes: gigsignal study --config conf/paper.yaml --input DIR
hiring:
  split: [0.65, 0.15, 0.2]
  scaling: pool
  study:
    layers: [2, 3, 4]
    widths: [15, 50, 100, 200]
    dropouts: [0, 0.1, 0.3, 0.5]
    learning_rates: [0.1, 0.01, 0.001]
    batch_size: 64
    seeds: 30
    grid_seeds: 30
reputation:
  competencies: 5
  split: [0.66, 0, 0.34]
  study:
    states: [2, 3, 4, 5, 6]
    families: [gaussian, gamma, beta, lognormal]
    starts: 1000
