# For openapi-python-client. The spec generates cleanly without this file too.
literal_enums: true  # `kernel="poly"`, in place of an enumeration to import
docstrings_on_attributes: true  # so that an editor shows each field's description
