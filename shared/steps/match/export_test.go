package match

const JoinMemory = joinMemory

var RunInMemory = run
