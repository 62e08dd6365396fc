package spec

// This file answers all that the engine asks about a kind of step.

// ChangesData is false of a step that only looks or tells.
func (a Action) ChangesData() bool { return a.Audit == nil && a.Notify == nil }

// FillsTable tells whether Weir itself publishes the step's rows, and so can roll them back with no undo.
func (a Action) FillsTable() bool { return a.AsLoad() != nil }

// Filled gives the table that the step fills, and the condition for its part of that, as they are written.
func (a Action) Filled() (table, where string) {
	if load := a.AsLoad(); load != nil {
		return load.To.Table, load.To.Where
	}
	return "", ""
}

// ReplacesRows tells whether the step puts its rows in place of those that another cycle loaded. An incremental load
// does not count, since its redo brings the source's rows as they are now.
func (s *Step) ReplacesRows() bool {
	load := s.AsLoad()
	return load != nil && load.Mode != Append && load.Incremental == nil && *s.Enabled
}

// MergesRows tells whether the step replaces rows by their key, from a source that can give the same rows again.
func (s *Step) MergesRows() bool { return s.ReplacesRows() && s.AsLoad().Mode.Merges() }

// ClearsEarlierRows tells whether the step leaves none of the rows that were in the part of the table that it fills.
func (a Action) ClearsEarlierRows() bool {
	return a.Load != nil && (a.Load.Mode == Replace || a.Load.Mode == Sync)
}

// AddsUnderNewName tells whether the step, if it were renamed, would add to its earlier work, which a rollback could
// have taken back first.
func (a Action) AddsUnderNewName() bool {
	if a.Load != nil {
		return a.Load.Mode == Append
	}
	return a.Undoable()
}

// CanBeHeld tells whether the step's work can wait for an audit.
func (a Action) CanBeHeld() bool { return a.FillsTable() || a.RehearsesWhileHeld() }

// RehearsesWhileHeld tells whether a held attempt tries its work out on the real tables, and stages no rows.
func (a Action) RehearsesWhileHeld() bool { return a.Update != nil }

// LeavesWork tells whether an attempt leaves something behind that its redo may have to take back.
func (a Action) LeavesWork() bool {
	_, run, _ := a.Script()
	return run != "" || a.FillsTable() || a.Shell != nil
}

// UndoesInTransaction tells whether the step has an undo that another step can run in its own transaction.
func (a Action) UndoesInTransaction() bool {
	_, _, undo := a.Script()
	return undo != "" && a.Transactional()
}

// RepeatsBlindly tells whether a redo runs the step again with no undo, although Weir cannot tell what it does.
func (a Action) RepeatsBlindly() bool { return a.Shell != nil && !a.Undoable() }

// CanBeSampled tells whether the step can be tried on its first rows.
func (a Action) CanBeSampled() bool { return a.Load != nil }

// AlertsOnHits tells whether the new rows of the step raise an alert once they are published.
func (a Action) AlertsOnHits() bool { return a.Match != nil && a.Match.Notify }

// LoadedFile is the path of the file that the step loads, as it is written. It is empty if there is none.
func (a Action) LoadedFile() string {
	if a.Load == nil {
		return ""
	}
	return a.Load.From.File
}

// FileUse names the files that a step takes from a connection, with their macros unexpanded.
type FileUse struct {
	Connection, Pattern string
	// Ready and Control name the marker and the control file that go with each.
	Ready, Control string
}

// FilesRead has no Pattern unless the step loads or copies files.
func (a Action) FilesRead() FileUse {
	switch load, transfer := a.Load, a.Transfer; {
	case load != nil && !load.From.InDatabase():
		use := FileUse{Connection: load.From.Connection, Pattern: load.From.File, Ready: load.From.Ready}
		if load.From.Control != nil {
			use.Control = load.From.Control.File
		}
		return use
	case transfer != nil && (transfer.To != nil || transfer.Backup != nil):
		return FileUse{Connection: transfer.From.Connection, Pattern: transfer.From.File, Ready: transfer.From.Ready}
	}
	return FileUse{}
}

// RemovesFiles tells whether the step takes files away from a connection, and from which.
func (a Action) RemovesFiles() (connection string, removes bool) {
	if a.Transfer == nil || !a.Transfer.Removes() {
		return "", false
	}
	return a.Transfer.From.Connection, true
}

// OnlyCopiesFiles tells whether the step delivers files and leaves them where they were.
func (a Action) OnlyCopiesFiles() bool { return a.Transfer != nil && !a.Transfer.Removes() }

// KeepsExpiringCopies tells whether retention has to drop the rollback copies of steps of the kind.
func (k Kind) KeepsExpiringCopies() bool { return k == KindLoad }
