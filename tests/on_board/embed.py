"""Windows in, embeddings out."""

import json
import sys

from sentinel.student import Student

with open("student.bin", "rb") as file:
    student = Student(file.read())
for line in sys.stdin:
    print(json.dumps(student.embed(json.loads(line))))
