"""validate.py SCHEMA FILE...: fails unless every file follows the JSON Schema."""
import json
import sys

import jsonschema

with open(sys.argv[1]) as source:
    schema = json.load(source)
jsonschema.Draft202012Validator.check_schema(schema)
for path in sys.argv[2:]:
    with open(path) as source:
        for problem in jsonschema.Draft202012Validator(schema).iter_errors(json.load(source)):
            sys.exit(f"{path}: {problem.json_path}: {problem.message}")
