"""The generated examples, by kind."""

from gerdq_core.data.example import write_example
from gerdq_core.data.example_payments import write_payments
from gerdq_core.data.example_timeline import write_timeline

WRITERS = {"catalogue": write_example, "payments": write_payments, "timeline": write_timeline}
