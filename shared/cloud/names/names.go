// Package names holds the names on which the stack and its functions must agree.
package names

import "github.com/weir-etl/weir/shared/blobs"

// The environment variables that the stack gives its functions.
const (
	Stack  = "WEIR_STACK"
	Table  = "WEIR_TABLE"
	Bucket = "WEIR_BUCKET"
	Topic  = "WEIR_TOPIC"
	// URL is the API's address. It is not WEIR_URL, which tells the weir command where to connect.
	URL = "WEIR_API_URL"
	// SigningKey is set only for the api function.
	SigningKey = "WEIR_SIGNING_KEY"

	// The ARNs from which machines are made.
	MachineRole   = "WEIR_MACHINE_ROLE"
	TaskFunction  = "WEIR_TASK_FUNCTION"
	AuditFunction = "WEIR_AUDIT_FUNCTION"

	Issuer   = "WEIR_OIDC_ISSUER"
	ClientID = "WEIR_OIDC_CLIENT_ID"
	// Audiences lists, with commas, every audience or client whose tokens are accepted.
	Audiences  = "WEIR_OIDC_AUDIENCES"
	RolesClaim = "WEIR_OIDC_ROLES_CLAIM"
)

// Every metric is in one namespace and has one dimension, as each combination is billed.
const (
	MetricNamespace = "Weir"
	MetricDimension = "Stack"
)

// Metric names a count that the functions report.
type Metric string

// The first five metrics count ticks and what happened in runs. The last three count alerts of one kind each.
const (
	Ticks       Metric = "Ticks"
	RunsFailed  Metric = "RunsFailed"
	GatesOpened Metric = "GatesOpened"
	StepsFailed Metric = "StepsFailed"
	RowsLoaded  Metric = "RowsLoaded"

	StepsStalled    Metric = "StepsStalled"
	DeadlinesPassed Metric = "DeadlinesPassed"
	WorkersMissing  Metric = "WorkersMissing"
	SealsAltered    Metric = "SealsAltered"
)

// Downloads is the bucket's folder for answers that are too large for Lambda to give.
const Downloads = blobs.Downloads

// The table's key attributes. Both are strings.
const (
	PartitionKey = "pk"
	SortKey      = "sk"
)

// MachinePrefix starts the name of each of a stack's machines. A stack's name holds no underscore, so no stack's
// prefix covers another's machines.
func MachinePrefix(stack string) string { return stack + "_" }
