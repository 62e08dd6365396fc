package spec

import (
	"cmp"
	"slices"
)

// Traits are what a definition promises of its step. The zero value promises nothing: such a step may change anything,
// and Weir does not start it again after a crash, redo it, roll it back or hold its work.
type Traits struct {
	// ReadOnly says that the step changes no table and no file. It implies the next three.
	ReadOnly bool
	// Transactional says that an interrupted attempt can safely start again: it commits with a receipt, or replaces
	// its own files.
	Transactional bool
	// Undoable says that a rollback can take the step's work back. Unless the step is Repeatable, so does a redo,
	// before it does the work again.
	Undoable bool
	// Repeatable says that doing a finished step again does no harm. With neither this nor Undoable, a redo of a
	// Scripted step is judged by its SQL, and any other is refused.
	Repeatable bool
	// RepeatsBlindly allows that redo all the same, with a warning. It adds nothing to Undoable.
	RepeatsBlindly bool

	// Fills is set if the step publishes its rows as a load does. An audit can then hold them.
	Fills *Fill
	// WorksOnHeldRows lets the step change rows that wait for an audit, which then holds this work too.
	WorksOnHeldRows bool
	// IfReadsHeld and IfChangesHeld add a way out to the refusal of a step that would read, or change, a table whose
	// new rows are held.
	IfReadsHeld, IfChangesHeld string

	// CountsRows and CountsRejects say that the step's result has those counts, so that a monitor can watch them.
	CountsRows, CountsRejects bool
	// CanBeSampled says that the step can be tried on its first rows.
	CanBeSampled bool
	// CanBeTried says that the step does all its work in transactions on the connections that it Uses, so that weir try
	// can take it back.
	CanBeTried bool
	// AlertsOnHits raises an alert once new rows of the step are published.
	AlertsOnHits bool
	// ListsTables says that other steps stand for the tables which this one's database had when the version was made.
	ListsTables bool
}

// Fill is the table in which a step publishes its rows. Its texts have their macros unexpanded.
type Fill struct {
	Connection, Table string
	// Where confines the step to a part of the table.
	Where string
	Mode  Mode
	// Copied is set if the rows are all those of a source. Others are results, which may depend on those of earlier
	// cycles, and of which there may well be none.
	Copied bool
	// Incremental is set if the step reads only the rows that have changed, so that a redo may not get the same ones.
	Incremental bool
	// Unheld is set if the rows are published at once, although an audit covers the table.
	Unheld bool
	// Expires is set if the step drops the rows of old cycles.
	Expires bool
	// FollowsColumns is set if the step changes a table that it made, when its own columns change.
	FollowsColumns bool
}

// Traits gives those of the action's definition, with what they imply.
func (a Action) Traits() (traits Traits) {
	if definition := a.definition(); definition != nil {
		traits = definition.Traits()
	}
	if traits.ReadOnly {
		traits.Transactional, traits.Undoable, traits.Repeatable = true, true, true
	}
	return traits
}

// The rest of this file is what the engine asks about a step. All of it follows from Traits, Uses and Scripted.

// ChangesData is false of a step that only looks or tells.
func (a Action) ChangesData() bool { return !a.Traits().ReadOnly }

// Transactional tells whether an interrupted attempt can safely start again.
func (a Action) Transactional() bool { return a.Traits().Transactional }

// Undoable tells whether a rollback can pass over the step: it changes nothing, or can be taken back.
func (a Action) Undoable() bool { return a.Traits().Undoable }

// Script gives the step's work as SQL, with its macros unexpanded. It is empty unless the definition is Scripted.
func (a Action) Script() (connection, run, undo string) {
	if scripted, ok := a.Definition.(Scripted); ok {
		return scripted.Script()
	}
	return "", "", ""
}

// IsScripted tells whether the step's work is SQL.
func (a Action) IsScripted() bool {
	_, scripted := a.Definition.(Scripted)
	return scripted
}

// FillsTable tells whether Weir itself publishes the step's rows, and so can roll them back with no undo.
func (a Action) FillsTable() bool { return a.Traits().Fills != nil }

// CopiesRows tells whether the step fills a table with the rows of a source, rather than with results of its own.
func (a Action) CopiesRows() bool {
	fill := a.Traits().Fills
	return fill != nil && fill.Copied
}

// Filled gives the table that the step fills, and the condition for its part of that, as they are written.
func (a Action) Filled() (table, where string) {
	if fill := a.Traits().Fills; fill != nil {
		return fill.Table, fill.Where
	}
	return "", ""
}

// ReplacesRows tells whether the step puts its rows in place of those that another cycle loaded. An incremental load
// does not count, since its redo brings the source's rows as they are now.
func (s *Step) ReplacesRows() bool {
	fill := s.Traits().Fills
	return fill != nil && fill.Mode != Append && !fill.Incremental && *s.Enabled
}

// MergesRows tells whether the step replaces rows by their key, from a source that can give the same rows again.
func (s *Step) MergesRows() bool { return s.ReplacesRows() && s.Traits().Fills.Mode.Merges() }

// ClearsEarlierRows tells whether the step leaves none of the rows that were in the part of the table that it fills.
func (a Action) ClearsEarlierRows() bool {
	return a.CopiesRows() && (a.Traits().Fills.Mode == Replace || a.Traits().Fills.Mode == Sync)
}

// AddsUnderNewName tells whether the step, if it were renamed, would add to its earlier work, which a rollback could
// have taken back first.
func (a Action) AddsUnderNewName() bool {
	if a.CopiesRows() {
		return a.Traits().Fills.Mode == Append
	}
	return a.Undoable()
}

// CanBeHeld tells whether the step's work can wait for an audit.
func (a Action) CanBeHeld() bool { return a.FillsTable() || a.RehearsesWhileHeld() }

// RehearsesWhileHeld tells whether a held attempt tries its work out on the real tables, and stages no rows.
func (a Action) RehearsesWhileHeld() bool { return a.Traits().WorksOnHeldRows }

// LeavesWork tells whether an attempt leaves something behind that its redo may have to take back.
func (a Action) LeavesWork() bool { return a.IsScripted() || a.FillsTable() || !a.Traits().Repeatable }

// UndoesBeforeRedo tells whether a redo is right only if it first takes the step's earlier work back.
func (a Action) UndoesBeforeRedo() bool { return a.Undoable() && !a.Traits().Repeatable }

// UndoesInTransaction tells whether the step has an undo that another step can run in its own transaction.
func (a Action) UndoesInTransaction() bool {
	_, _, undo := a.Script()
	return undo != "" && a.Transactional()
}

// RepeatsBlindly tells whether a redo runs the step again with no undo, although Weir cannot tell what it does.
func (a Action) RepeatsBlindly() bool { return a.Traits().RepeatsBlindly && !a.Undoable() }

// CanBeSampled tells whether the step can be tried on its first rows.
func (a Action) CanBeSampled() bool { return a.Traits().CanBeSampled }

// AlertsOnHits tells whether the new rows of the step raise an alert once they are published.
func (a Action) AlertsOnHits() bool { return a.Traits().AlertsOnHits }

// KeepsExpiringCopies tells whether retention has to drop the rollback copies of steps of the kind.
func (k Kind) KeepsExpiringCopies() bool { return k.CopiesRows() }

// CopiesRows tells whether steps of the kind fill a table with the rows of a source.
func (k Kind) CopiesRows() bool {
	fill := k.Traits().Fills
	return fill != nil && fill.Copied
}

// Connections names those that the step uses, each once.
func (a Action) Connections() []string {
	var names []string
	uses := a.Uses()
	for _, use := range uses.Tables {
		names = append(names, use.Connection)
	}
	for _, use := range uses.Files {
		names = append(names, use.Connection)
	}
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return name == "" })
}

// WrittenConnection names the database whose tables the step changes, if Weir can tell which tables those are.
func (a Action) WrittenConnection() string {
	for _, use := range a.Uses().Tables {
		if use.Script || use.Writes && !use.isUnknown() {
			return use.Connection
		}
	}
	return ""
}

// MadeView gives the view that the step makes, and its query. They are empty if it makes none.
func (a Action) MadeView() (view, query string) {
	for _, use := range a.Uses().Tables {
		if use.View {
			view = use.Table
		}
		query = cmp.Or(query, use.SQL)
	}
	if view == "" {
		return "", ""
	}
	return view, query
}

// MayWriteAnyTable is true of a step that changes data, and works on tables that Weir cannot name.
func (a Action) MayWriteAnyTable() bool {
	_, unknown := a.Uses().readsUnknown()
	return unknown && a.ChangesData()
}

// HasOneWriter is true of the steps that are refused rows which another environment, group or state has published.
func (a Action) HasOneWriter() bool { return a.WrittenConnection() != "" }

// filesThat gives the first of the step's uses of files that has one of some verbs, or else the zero value.
func (a Action) filesThat(verbs ...FileVerb) FileUse {
	for _, use := range a.Uses().Files {
		if slices.Contains(verbs, use.Verb) {
			return use
		}
	}
	return FileUse{}
}

// LoadedFile is the path of the file that the step loads, as it is written. It is empty if there is none.
func (a Action) LoadedFile() string { return a.filesThat(LoadsFiles).Pattern }

// FilesRead has no Pattern unless the step loads or copies files.
func (a Action) FilesRead() FileUse { return a.filesThat(LoadsFiles, CopiesFiles) }

// FileWritten is the main file that the step makes. It has no Pattern if there is none.
func (a Action) FileWritten() FileUse { return a.filesThat(WritesFile) }

// RemovesFiles tells whether the step takes files away from a connection, and from which.
func (a Action) RemovesFiles() (connection string, removes bool) {
	for _, use := range a.Uses().Files {
		if use.Removes {
			return use.Connection, true
		}
	}
	return "", false
}

// OnlyCopiesFiles tells whether the step lists or delivers files, and leaves them where they were.
func (a Action) OnlyCopiesFiles() bool {
	use := a.filesThat(CopiesFiles, ListsFiles)
	return use.Pattern != "" && !use.Removes
}
