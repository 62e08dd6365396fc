models:
  - name: orders
    columns:
      - name: id
        data_tests: [unique]
      - name: status
        data_tests:
          - accepted_values: {arguments: {values: [paid]}, config: {severity: warn}}
  - name: revenue
    columns:
      - name: total
        data_tests: [not_null]
unit_tests:
  - name: adds_up
    model: revenue
    given:
      - input: ref('orders')
        rows: [{status: paid, amount: 3}, {status: paid, amount: 4}]
    expect:
      rows: [{status: paid, total: 7}]
