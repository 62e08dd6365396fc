// Package receipts makes work on a database happen once or not at all. The work commits together with a row of the
// table weir_receipts, which refuses a superseded attempt and settles what happened after a crash.
package receipts

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/warehouse"
)

const (
	tableName = "weir_receipts"
	format    = 1
)

// A step has a row for each state, which is a store of Weir's runs, so that the attempts of one state neither count as
// done for another nor fence it out. attempt is the latest to have begun; done_attempt, and the columns after it,
// describe the latest to have committed. undone is 1 if that was a rollback, or if another state has committed the step
// since.
var definition = warehouse.OwnTable{
	Name: tableName,
	Key: []warehouse.OwnColumn{
		warehouse.ShortText("project", 128), warehouse.ShortText("env", 64), warehouse.ShortText("run", 240),
		warehouse.ShortText("step", 200), warehouse.ShortText("state", 128),
	},
	Rest: []warehouse.OwnColumn{
		warehouse.Integer("format"), warehouse.Integer("etl_load"), warehouse.Integer("attempt"),
		warehouse.Integer("done_attempt"),
		warehouse.ShortText("done_at", 32), warehouse.Integer("undone"), warehouse.ShortText("target", 600),
		warehouse.LongText("result"),
	},
}

// ErrSuperseded means that another attempt has taken over the work.
var ErrSuperseded = errors.New("another attempt has taken over this step, so this one changed nothing")

// Receipt is one attempt's claim on its step's work.
type Receipt struct {
	// Done is the stored result if the work, or with Job.Rollback its undoing, has already been committed. Return it,
	// and do nothing.
	Done *jobs.Result
	// Redo is set if an attempt from before Job.FirstAttempt, or of another state, committed its work, even one that
	// the engine never heard the end of, and no rollback has taken that work back.
	Redo bool
	// Undone is set if the last thing committed was a rollback, so that there is nothing to undo whatever Job.Undo
	// says.
	Undone bool
	// Load identifies the step and its run, whatever the attempt or state. It is the value of etl_load.
	Load int64

	job     jobs.Job
	dialect warehouse.Dialect
	// table is fully named, since the step's own SQL may change the search path.
	table string
	// ofStep matches the step's rows; ofState, its row for this state.
	ofStep, ofState string
}

// LoadOf gives the number that identifies a job's step and run, which is its receipt's Load.
func LoadOf(job jobs.Job) int64 {
	w := job.Writer()
	digest := sha256.Sum256(fmt.Appendf(nil, "%q %q %q %q", w.Project, w.Env, w.Run(job.ID.Cycle), w.Step))
	return int64(binary.BigEndian.Uint64(digest[:]) >> 1)
}

func receiptOf(job jobs.Job, d warehouse.Dialect) *Receipt {
	r := &Receipt{Load: LoadOf(job), job: job, dialect: d}
	w := job.Writer()
	r.ofStep = fmt.Sprintf("project = %s and env = %s and run = %s and step = %s",
		d.Text(w.Project), d.Text(w.Env), d.Text(w.Run(job.ID.Cycle)), d.Text(w.Step))
	r.ofState = r.ofStep + " and state = " + d.Text(job.Counter())
	return r
}

// Exist tells whether any step has left a receipt in the database.
func Exist(ctx context.Context, reader warehouse.Reader) (bool, error) {
	table, err := definition.Find(ctx, reader)
	return table != nil, err
}

// Lock keeps every other transaction from claiming the job's step until tx ends.
func Lock(ctx context.Context, tx warehouse.Tx, job jobs.Job) error {
	return tx.Lock(ctx, "claim "+strconv.FormatInt(LoadOf(job), 10))
}

// Superseded tells whether a later attempt has claimed the job's step.
func Superseded(ctx context.Context, reader warehouse.Reader, job jobs.Job) (bool, error) {
	table, err := definition.Find(ctx, reader)
	if table == nil || err != nil {
		return false, err
	}
	return warehouse.Any(ctx, reader, table.SQL,
		fmt.Sprintf("%s and attempt > %d", receiptOf(job, reader.Dialect()).ofState, job.Attempt))
}

// Claim fences the step's earlier attempts, and finds out whether one of them did the work.
func Claim(ctx context.Context, db warehouse.Database, job jobs.Job) (r *Receipt, err error) {
	err = db.Transact(ctx, job.Log, func(tx warehouse.Tx) error {
		r, err = ClaimIn(ctx, tx, job)
		return err
	})
	return r, err
}

// ClaimIn is Claim within a transaction, which later attempts then wait for. An attempt may claim more than once.
func ClaimIn(ctx context.Context, tx warehouse.Tx, job jobs.Job) (*Receipt, error) {
	text, w := tx.Dialect().Text, job.Writer()
	r := receiptOf(job, tx.Dialect())
	if err := r.prepareTable(ctx, tx); err != nil {
		return nil, err
	}
	if err := Lock(ctx, tx, job); err != nil {
		return nil, err
	}
	// This waits for an earlier attempt that is just committing, and so sees its outcome.
	claimed, err := tx.Exec(ctx, fmt.Sprintf("update %s set attempt = %d where %s and attempt <= %[2]d",
		r.table, job.Attempt, r.ofState))
	if err != nil {
		return nil, err
	}
	if claimed > 0 {
		return r, r.readDone(ctx, tx)
	}
	if later, err := warehouse.Any(ctx, tx, r.table, r.ofState); later || err != nil {
		return nil, cmp.Or(err, ErrSuperseded)
	}
	_, err = tx.Exec(ctx,
		fmt.Sprintf(`insert into %s (project, env, run, step, state, format, etl_load, attempt, done_attempt, undone)
		values (%s, %s, %s, %s, %s, %d, %d, %d, 0, 0)`,
			r.table, text(w.Project), text(w.Env), text(w.Run(job.ID.Cycle)), text(w.Step), text(job.Counter()), format,
			r.Load, job.Attempt))
	if err != nil {
		return nil, err
	}
	return r, r.readDone(ctx, tx)
}

// Fence fails if a later attempt has claimed the step. It is for a transaction that does not finish the step's work.
func (r *Receipt) Fence(ctx context.Context, tx warehouse.Tx) error {
	current, err := tx.Exec(ctx, fmt.Sprintf("update %s set attempt = %d where %s and attempt = %[2]d",
		r.table, r.job.Attempt, r.ofState))
	if err == nil && current != 1 {
		return ErrSuperseded
	}
	return err
}

func (r *Receipt) prepareTable(ctx context.Context, tx warehouse.Tx) error {
	table, err := definition.Ensure(ctx, tx)
	if err != nil {
		return err
	}
	r.table = table.SQL
	newer, err := warehouse.All(ctx, tx,
		fmt.Sprintf("select format from %s where %s and format > %d", r.table, r.ofStep, format))
	if err != nil {
		return fmt.Errorf("cannot read the table %s: %w", tableName, err)
	}
	if len(newer) > 0 {
		return fmt.Errorf("%s holds this step's receipt in format %s, and this Weir reads only up to %d; upgrade Weir",
			tableName, *newer[0][0], format)
	}
	return nil
}

func (r *Receipt) readDone(ctx context.Context, tx warehouse.Tx) error {
	var err error
	if r.Redo, err = warehouse.Any(ctx, tx, r.table, r.standingElsewhere()); r.Redo || err != nil {
		return err
	}
	done, err := warehouse.All(ctx, tx,
		fmt.Sprintf("select result, done_attempt, undone from %s where %s and done_attempt > 0", r.table, r.ofState))
	if err != nil || len(done) == 0 {
		return err
	}
	attempt, err := strconv.Atoi(*done[0][1])
	r.Undone = *done[0][2] == "1"
	r.Redo = !r.Undone && (r.job.Rollback || attempt < r.firstAttempt())
	if err != nil || r.Redo || r.Undone && !r.job.Rollback {
		return err
	}
	r.Done = &jobs.Result{Undone: r.Undone}
	if err := json.Unmarshal([]byte(warehouse.Text(done[0][0])), r.Done); err != nil {
		return fmt.Errorf("this step's result in %s is damaged: %w", tableName, err)
	}
	return nil
}

// TakeBack notes that a job's work is undone in another step's transaction, and tells whether it stood until now.
func TakeBack(ctx context.Context, tx warehouse.Tx, job jobs.Job, by jobs.StepID) (bool, error) {
	r := receiptOf(job, tx.Dialect())
	if err := r.prepareTable(ctx, tx); err != nil {
		return false, err
	}
	result, err := json.Marshal(jobs.Result{Summary: "its work had been taken back by " + by.String()})
	if err != nil {
		return false, err
	}
	stood, err := tx.Exec(ctx, fmt.Sprintf("update %s set undone = 1, result = %s where %s and done_attempt > 0 "+
		"and undone = 0", r.table, r.dialect.Text(string(result)), r.ofStep))
	return stood > 0, err
}

// Stands tells whether there is earlier work of the step to undo. Another step may have taken it back since the claim.
func (r *Receipt) Stands(ctx context.Context, tx warehouse.Tx) (bool, error) {
	if !r.Redo && (!r.job.Undo || r.Undone) {
		return false, nil
	}
	err := r.readDone(ctx, tx)
	return r.Redo || r.job.Undo && !r.Undone, err
}

// standingElsewhere matches the row of another state, such as one that was lost, whose work is in the database.
func (r *Receipt) standingElsewhere() string {
	return r.ofStep + " and done_attempt > 0 and undone = 0 and state <> " + r.dialect.Text(r.job.Counter())
}

func (r *Receipt) firstAttempt() int { return max(r.job.FirstAttempt, 1) }

// Commit records the result, and with Job.Rollback that the work is undone. Call it last in the transaction that does
// the work, and return its error.
func (r *Receipt) Commit(ctx context.Context, tx warehouse.Tx, result jobs.Result) error {
	return r.CommitLoad(ctx, tx, "", result)
}

// CommitLoad is Commit for work that put rows in the table target.
func (r *Receipt) CommitLoad(ctx context.Context, tx warehouse.Tx, target string, result jobs.Result) error {
	encoded, err := json.Marshal(result)
	if err != nil {
		return err
	}
	text, undone := r.dialect.Text, 0
	if r.job.Rollback {
		undone = 1
	}
	updated, err := tx.Exec(ctx, fmt.Sprintf(
		"update %s set done_attempt = attempt, done_at = %s, target = %s, result = %s, "+
			"undone = %d where %s and attempt = %d and done_attempt < attempt",
		r.table, text(time.Now().UTC().Format(time.RFC3339)), text(target), text(string(encoded)), undone,
		r.ofState, r.job.Attempt))
	if err != nil {
		return err
	}
	if updated != 1 {
		return ErrSuperseded
	}
	r.job.Unsettle()
	_, err = tx.Exec(ctx, "update "+r.table+" set undone = 1 where "+r.standingElsewhere())
	return err
}

// Targets lists the tables that this step has loaded for this run before, under any state. Until tx ends, no other
// attempt can add to them.
func (r *Receipt) Targets(ctx context.Context, tx warehouse.Tx) ([]string, error) {
	if err := tx.Lock(ctx, "load "+strconv.FormatInt(r.Load, 10)); err != nil {
		return nil, err
	}
	found, err := warehouse.All(ctx, tx,
		fmt.Sprintf("select target from %s where %s and %s", r.table, r.ofStep, warehouse.Filled("target")))
	targets := make([]string, len(found))
	for i, row := range found {
		targets[i] = *row[0]
	}
	return targets, err
}

// Inputs lists the files that were read by the step's work that stands in the database, under any state.
func (r *Receipt) Inputs(ctx context.Context, reader warehouse.Reader) ([]jobs.Input, error) {
	found, err := warehouse.All(ctx, reader,
		fmt.Sprintf("select result from %s where %s and done_attempt > 0 and undone = 0", r.table, r.ofStep))
	if err != nil || len(found) == 0 {
		return nil, err
	}
	var result jobs.Result
	if err := json.Unmarshal([]byte(warehouse.Text(found[0][0])), &result); err != nil {
		return nil, fmt.Errorf("this step's result in %s is damaged: %w", tableName, err)
	}
	return result.Inputs, nil
}
