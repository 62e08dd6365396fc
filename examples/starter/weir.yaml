name: starter
four_eyes: false # Set to true once someone else can approve: whoever starts a run then cannot.
connections:
  dw: sqlite:warehouse.db
groups:
  daily:
    steps:
      - name: land
        layer: interface
        load:
          from: {file: in/orders.csv}
          to: {connection: dw, table: orders}
          mode: replace
          totals: [amount]
          columns:
            order_id: {type: int, required: true}
            region: text
            amount: decimal(12,2)
            ordered_on: date
        # The rows enter the table only once these pass. To see a gate, empty a region in the file, and then rerun the run.
        checks:
          - not_null: [region, amount]
          - unique: [order_id]
          - range: {column: amount, min: 0}
      - name: summarise
        layer: mart
        sql:
          connection: dw
          run: |
            drop table if exists sales;
            create table sales as
            select region, count(*) as orders, round(sum(amount), 2) as amount from orders group by region;
