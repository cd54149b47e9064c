"""GERDQ: edge multipliers by deep Q-learning. One agent and one episode loop serve every preset."""
