package state

import (
	"fmt"
	"time"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/store"
)

// Format is the version of everything that the engine stores: records, ledger entries and evidence.
const Format = 1

// versionFormat is that of versions alone. It is ahead, since a Weir that did not know of held_by would never publish the rows.
const versionFormat = 2

// The partitions that are not of one run.
const (
	// AgePartition lists every run; openRuns, those whose pass has not ended.
	AgePartition  = "runs"
	OpenPartition = "open"

	// FailedPartition lists those whose last pass failed, by the ends of their cycles.
	FailedPartition = "failed"
	// ResultsPartition has an entry for each attempt that has ended, in order of time.
	ResultsPartition = "results"

	projectLedger = "ledger"
)

const stepPrefix = "step/"

var headKey = store.Key{Partition: "project", Sort: "head"}

func runPartition(id jobs.RunID) string    { return "run/" + id.String() }
func LedgerPartition(id jobs.RunID) string { return "ledger/" + id.String() }

func attemptPartition(id jobs.StepID) string { return "attempts/" + id.String() }

// These list a group's runs in order of cycle: all; those that may hold up later ones; those that were redone.
func GroupPartition(group string) string      { return "runs/" + group }
func UnfinishedPartition(group string) string { return "unfinished/" + group }
func RedonePartition(group string) string     { return "changed/" + group }

func SortableTime(at time.Time) string { return at.UTC().Format("20060102150405.000000") }

// place orders runs by the end of their cycles, across groups too.
func place(id jobs.RunID, ends time.Time) string { return SortableTime(ends) + "/" + id.String() }

// AfterAll sorts after every key that starts with the time.
func AfterAll(at time.Time) string { return SortableTime(at) + "~" }

func runKey(id jobs.RunID) store.Key {
	return store.Key{Partition: runPartition(id), Sort: "run"}
}

func stepKey(id jobs.StepID) store.Key {
	return store.Key{Partition: runPartition(id.RunID), Sort: stepPrefix + id.Name}
}

func attemptKey(id jobs.StepID, number int) store.Key {
	return store.Key{Partition: attemptPartition(id), Sort: Sortable(number)}
}

func ageKey(id jobs.RunID, created time.Time) store.Key {
	return store.Key{Partition: AgePartition, Sort: place(id, created)}
}

func openKey(id jobs.RunID) store.Key { return store.Key{Partition: OpenPartition, Sort: id.String()} }

func Sortable(number int) string { return fmt.Sprintf("%08d", number) }

func versionBlob(id string) string { return "versions/" + id + ".json" }
