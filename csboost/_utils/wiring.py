"""The former home of these names, until their users have moved."""

from csboost._utils.arguments import (  # noqa: F401
    arguments_for,
    arguments_for_scorer,
    fit_keyword,
    is_routing_enabled,
    takes_weights,
)
from csboost._utils.nested_params import cost_parameter, seed_unseeded, with_pos_label  # noqa: F401
from csboost._utils.wrappers import layers, resamples  # noqa: F401
