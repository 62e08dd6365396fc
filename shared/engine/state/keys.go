package state

import (
	"fmt"
	"time"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/store"
)

// Format is the version of everything that the engine stores: records, ledger entries and evidence.
const Format = 1

// versionFormat is that of versions alone. It is ahead of Format so that a Weir which cannot publish held rows
// refuses a version that holds them.
const versionFormat = 2

// These partitions are not of one run. A package that keeps a list for itself names that list's partition.
const (
	// AgePartition lists every run, in order of creation.
	AgePartition = "runs"
	// OpenPartition lists the runs whose pass has not ended.
	OpenPartition = "open"
	// FailedPartition lists the runs whose last pass failed, by the ends of their cycles.
	FailedPartition = "failed"
	// ResultsPartition has an entry for each attempt that has ended, in order of time.
	ResultsPartition = "results"

	projectLedger = "ledger"
)

const stepPrefix = "step/"

var headKey = store.Key{Partition: "project", Sort: "head"}

// runPartition holds a run's record and those of its steps, so that one listing reads them all.
func runPartition(id jobs.RunID) string { return "run/" + id.String() }

// LedgerPartition holds the entries of a run and of its steps.
func LedgerPartition(id jobs.RunID) string { return "ledger/" + id.String() }

func attemptPartition(id jobs.StepID) string { return "attempts/" + id.String() }

// GroupPartition lists a group's runs, in order of cycle.
func GroupPartition(group string) string { return "runs/" + group }

// UnfinishedPartition lists those of a group's runs that may hold up later ones, in order of cycle.
func UnfinishedPartition(group string) string { return "unfinished/" + group }

// RedonePartition lists those of a group's runs that were redone, in order of cycle.
func RedonePartition(group string) string { return "changed/" + group }

// SortableTime writes a time for a key, so that the keys sort as the times do.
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

// Sortable writes a number for a key, so that the keys sort as the numbers do.
func Sortable(number int) string { return fmt.Sprintf("%08d", number) }

func versionBlob(id string) string { return "versions/" + id + ".json" }
