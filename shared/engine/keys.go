package engine

import (
	"fmt"
	"time"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/store"
)

// format is the version of everything that the engine stores: records, ledger entries and evidence.
const format = 1

// versionFormat is that of versions alone. It is ahead, since a Weir that did not know of held_by would never publish the rows.
const versionFormat = 2

// The partitions that are not of one run.
const (
	// runsByAge lists every run; openRuns, those whose pass has not ended; openGates, the gates that may be waiting.
	runsByAge = "runs"
	openRuns  = "open"
	openGates = "gates"

	// failedRuns lists those whose last pass failed, by the ends of their cycles.
	failedRuns = "failed"
	// redoneRuns holds the redos that have yet to reach the runs that need them.
	redoneRuns = "redone"
	// holdingSteps lists the steps whose held work may have to be discarded.
	holdingSteps = "holding"
	// resultLog has an entry for each attempt that has ended, in order of time.
	resultLog = "results"

	unsentAlerts      = "unsent"
	knownWorkers      = "workers"
	publishedMachines = "machines"
	groupBackfills    = "backfills"
	scheduleCursors   = "schedules"
	bearerTokens      = "tokens"
	projectLedger     = "ledger"
)

const stepPrefix = "step/"

var headKey = store.Key{Partition: "project", Sort: "head"}

// editsKey holds the edits that an apply must have seen. It is written only together with the head.
var editsKey = store.Key{Partition: "project", Sort: "edits"}

func runPartition(id jobs.RunID) string      { return "run/" + id.String() }
func ledgerPartition(id jobs.RunID) string   { return "ledger/" + id.String() }
func parkedPartition(id jobs.RunID) string   { return "parked/" + id.String() }
func attemptPartition(id jobs.StepID) string { return "attempts/" + id.String() }

// These list a group's runs in order of cycle: all; those that may hold up later ones; those that were redone.
func groupPartition(group string) string      { return "runs/" + group }
func unfinishedPartition(group string) string { return "unfinished/" + group }
func changedPartition(group string) string    { return "changed/" + group }

// waiterPartition lists the runs with a token that waits for this one.
func waiterPartition(id jobs.RunID) string { return "waiters/" + id.String() }

// offerPartition lists the steps that may be ready for a host's workers.
func offerPartition(host string) string { return "offers/" + host }

// leftoverPartition lists the abandoned runs whose rows an audit may have to point out.
func leftoverPartition(group, audit string) string { return "leftovers/" + group + "/" + audit }

func sortableTime(at time.Time) string { return at.UTC().Format("20060102150405.000000") }

// place orders runs by the end of their cycles, across groups too.
func place(id jobs.RunID, ends time.Time) string { return sortableTime(ends) + "/" + id.String() }

// afterAll sorts after every key that starts with the time.
func afterAll(at time.Time) string { return sortableTime(at) + "~" }

func runKey(id jobs.RunID) store.Key {
	return store.Key{Partition: runPartition(id), Sort: "run"}
}

func stepKey(id jobs.StepID) store.Key {
	return store.Key{Partition: runPartition(id.RunID), Sort: stepPrefix + id.Name}
}

func attemptKey(id jobs.StepID, number int) store.Key {
	return store.Key{Partition: attemptPartition(id), Sort: sortable(number)}
}

func ageKey(id jobs.RunID, created time.Time) store.Key {
	return store.Key{Partition: runsByAge, Sort: place(id, created)}
}

func openKey(id jobs.RunID) store.Key  { return store.Key{Partition: openRuns, Sort: id.String()} }
func gateKey(id jobs.StepID) store.Key { return store.Key{Partition: openGates, Sort: id.String()} }

func sortable(number int) string { return fmt.Sprintf("%08d", number) }

func versionBlob(id string) string      { return "versions/" + id + ".json" }
func evidenceBlob(digest string) string { return "evidence/" + digest + ".json" }

func logBlob(id jobs.StepID, attempt int) string {
	return fmt.Sprintf("logs/%s/%d.log", id, attempt)
}

func rejectsBlob(id jobs.StepID, attempt int) string {
	return fmt.Sprintf("rejects/%s/%d.jsonl", id, attempt)
}
