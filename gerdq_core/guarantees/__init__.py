"""Acting on predictions: audits, and what they prove."""
