- id: plumb
  name: plumb
  description: Check that the Services which your manifests refer to will answer
  language: golang
  entry: plumb check
  # A release is checked whole: a Service is usually in another file than the one that changed.
  args: [--filename=.]
  pass_filenames: false
  types_or: [yaml, json]
