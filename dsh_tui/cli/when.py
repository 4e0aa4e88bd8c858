from ..core.when import parse_when as parse_when
