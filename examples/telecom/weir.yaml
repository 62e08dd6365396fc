name: telecom
timezone: Asia/Shanghai
connections:
  inbox: file:in
  dw: sqlite:warehouse.db
include: [groups/*.yaml]
