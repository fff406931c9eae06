load_from:
  - python_module: waybill.definitions
