from dsh_tui.core.log.validation import Validator, header_violation


def first_violation(header, rows, known_types):
    return header_violation(header) or Validator(header, known_types).admit(list(rows))
