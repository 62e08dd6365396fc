name: marked
connections: {dw: "@DW@", copy: "@DW@"}
groups:
  base:
    schedule: "0 2 * * *"
    steps:
      - name: people
        load:
          from: {file: people.csv}
          to: {connection: dw, table: people}
          columns: &columns {id: int, note: text, phone: text}
      - name: members
        load: {from: {file: people.csv}, to: {connection: dw, table: members}, columns: *columns, mode: upsert, key: [id]}
      - name: constrain
        sql:
          connection: dw
          transaction: false
          run: |
            create table keyed (id int, note varchar(50), phone varchar(50), primary key (note, phone));
            create table checked (id int check (id > 5), note varchar(50), phone varchar(50));

  failing:
    steps:
      - name: csv
        load:
          from: {file: bad.csv}
          to: {connection: dw, table: from_csv}
          columns: {pin: int, id: int, note: text, phone: text}
      - name: jsonl
        needs: []
        load: {from: {file: bad.jsonl}, to: {connection: dw, table: from_jsonl}, columns: {id: int}}
      - name: xml
        needs: []
        load: {from: {file: bad.xml, record: row}, to: {connection: dw, table: from_xml}, columns: {id: int, phone: text}}
      - name: fixed
        needs: []
        load:
          from: {file: bad.txt, format: fixed, fields: {id: 1-8, phone: 9-18}}
          to: {connection: dw, table: from_fixed}
          columns: {id: int, phone: text}
      - name: computed
        needs: []
        load:
          from: {file: people.csv}
          to: {connection: dw, table: computed}
          columns: {id: int, area: {type: int, expr: 'int(field("phone"))'}}
      - name: inside
        needs: []
        load:
          from: {connection: dw, table: people}
          to: {connection: dw, table: from_table}
          columns: {id: int, note: int, phone: text}
      - name: extract
        needs: []
        load:
          from: {connection: dw, table: people}
          to: {connection: copy, table: extracted}
          columns: {id: int, note: text, phone: int}
      - name: duplicate
        needs: []
        load: {from: {file: twice.csv}, to: {connection: dw, table: keyed}, columns: *columns}
      - name: refused
        needs: []
        load: {from: {file: people.csv}, to: {connection: dw, table: checked}, columns: *columns}
      - name: repeated
        needs: []
        load:
          from: {file: twice.csv}
          to: {connection: dw, table: merged}
          columns: *columns
          mode: upsert
          key: [note, phone]
      - name: command
        needs: []
        shell: "cut -d, -f2 people.csv; exit 1"
      - name: erring
        needs: []
        audit:
          connection: dw
          checks:
            - {name: by_note, rows: "select @FAILS_ON_NOTE@ as made from people"}
            - {name: by_phone, severity: warn, rows: "select @FAILS_ON_PHONE@ as made from people"}
      - name: screen
        needs: []
        match:
          from: {connection: dw, table: people, id: id, fields: [note, phone]}
          against: {connection: dw, table: members, id: id, fields: [phone]}
          on: phone
          to: {connection: dw, table: hits}

  failing_script:
    steps:
      - name: script
        sql: {connection: dw, run: "update people set id = 9 where @FAILS_ON_PHONE@ is not null"}

  gated:
    steps:
      - name: merge
        load: {from: {file: twice.csv}, to: {connection: dw, table: clients}, columns: *columns, mode: upsert, key: [id]}
      - name: review
        audit:
          connection: dw
          table: clients
          checks:
            - accepted_values: {column: note, values: [fine]}
            - unique: [note]
            - {name: rows, metric: {value: "count(*)"}}

  # Only this audit hides anything.
  hiding:
    steps:
      - name: review
        audit: {connection: dw, table: people, hide: [@HIDE@], checks: [not_null: [id]]}
