package export

import (
	"context"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/steps/marks"
	"github.com/weir-etl/weir/shared/warehouse"
)

const (
	historyTable  = "weir_exports"
	historyFormat = 1
	// chunkRows is how many digests one row of the table holds.
	chunkRows = 16384
)

// Each run of a step has a row whose chunk is 0 and whose data is its span, and further rows of digests. pending is 1
// from before its files change until they are all in place.
var historyDefinition = warehouse.OwnTable{
	Name: historyTable,
	Key: []warehouse.OwnColumn{
		warehouse.ShortText("project", 128), warehouse.ShortText("env", 64), warehouse.ShortText("step", 300),
		warehouse.ShortText("run", 240), warehouse.Integer("chunk"),
	},
	Rest: []warehouse.OwnColumn{
		warehouse.Integer("format"), warehouse.Integer("position"), warehouse.ShortText("attempt", 600),
		warehouse.Integer("pending"), warehouse.LongText("data"),
	},
}

// span is the range of marks that a run has exported. It is a stored format.
type span struct {
	// Column is the incremental column's name and type.
	Column   string   `json:"column"`
	Digested []string `json:"digested"`
	// From is where the run started, and Floor is where the next one does.
	From  int64 `json:"from"`
	Floor int64 `json:"floor"`
	// High is the watermark, unless Open holds that back. Top is the run's highest mark, which may lie above its
	// ceiling.
	High int64      `json:"high"`
	Top  int64      `json:"top"`
	Open marks.Open `json:"open,omitempty"`
}

type recorded struct {
	span
	run, attempt string
	pending      bool
}

// history is what the source's database knows of one step's incremental exports.
type history struct {
	db      warehouse.Database
	literal func(string) string
	// key is the SQL values of project, env and step; ofStep and ofRun match their rows.
	key, ofStep, ofRun string
	run, attempt       string
	// runs are in the order in which they first exported.
	runs []recorded
}

func newHistory(db warehouse.Database, job jobs.Job) *history {
	text, w := db.Dialect().Text, job.Writer()
	project, env, step := text(w.Project), text(w.Env), text(w.Group+"/"+w.Step)
	h := &history{
		db: db, literal: text, run: w.Run(job.ID.Cycle), attempt: fmt.Sprintf("%s %d", job.Counter(), job.Attempt),
	}
	h.key = project + ", " + env + ", " + step
	h.ofStep = fmt.Sprintf("project = %s and env = %s and step = %s", project, env, step)
	h.ofRun = h.ofStep + " and run = " + text(h.run)
	return h
}

func (h *history) read(ctx context.Context, reader warehouse.Reader) error {
	h.runs = nil
	if table, err := warehouse.Find(ctx, reader, historyTable); table == nil || err != nil {
		return err
	}
	found, err := warehouse.All(ctx, reader,
		"select format, run, attempt, pending, data from "+historyTable+" where "+h.ofStep+
			" and chunk = 0 order by position")
	for _, row := range found {
		if format, _ := strconv.Atoi(*row[0]); format > historyFormat {
			return fmt.Errorf("%s holds this step's watermark in format %d, and this Weir reads only up to %d; "+
				"upgrade Weir", historyTable, format, historyFormat)
		}
		run := recorded{run: *row[1], attempt: *row[2], pending: *row[3] == "1"}
		if err := json.Unmarshal([]byte(*row[4]), &run.span); err != nil {
			return fmt.Errorf("the watermark of %s in %s is damaged: %w", run.run, historyTable, err)
		}
		h.runs = append(h.runs, run)
	}
	return err
}

// position is this run's place in runs, which for a new one is their number.
func (h *history) position() int {
	if at := slices.IndexFunc(h.runs, func(other recorded) bool { return other.run == h.run }); at >= 0 {
		return at
	}
	return len(h.runs)
}

// digests counts the rows that other runs have kept and that may lie from a mark up. For a run that later ones have
// built on, it also counts its own.
func (h *history) digests(
	ctx context.Context, reader warehouse.Reader, from int64, settled bool,
) (others, own map[digest]int, err error) {
	others, own = map[digest]int{}, map[digest]int{}
	for _, other := range h.runs {
		into := others
		if other.run == h.run {
			into = own
		}
		if other.Top < from || other.run == h.run && !settled ||
			settled && other.From > h.runs[h.position()].High && other.run != h.run {
			continue
		}
		chunks, err := warehouse.All(ctx, reader,
			"select data from "+historyTable+" where "+h.ofStep+" and chunk > 0 and run = "+h.literal(other.run))
		if err != nil {
			return nil, nil, err
		}
		for _, chunk := range chunks {
			packed, err := hex.DecodeString(*chunk[0])
			if err != nil || len(packed)%len(digest{}) != 0 {
				return nil, nil, fmt.Errorf("the watermark of %s in %s is damaged", other.run, historyTable)
			}
			for one := range slices.Chunk(packed, len(digest{})) {
				into[digest(one)]++
			}
		}
	}
	return others, own, nil
}

// change runs work with runs up to date, and no other change under way.
func (h *history) change(ctx context.Context, work func(warehouse.Tx) error) error {
	return h.db.Transact(ctx, nil, func(tx warehouse.Tx) error {
		if err := tx.Lock(ctx, historyTable); err != nil {
			return err
		}
		if _, err := historyDefinition.Ensure(ctx, tx); err != nil {
			return fmt.Errorf("cannot keep the watermark in the table %s: %w", historyTable, err)
		}
		if err := h.read(ctx, tx); err != nil {
			return err
		}
		return work(tx)
	})
}

var errOvertaken = errors.New("another run or attempt of this step exported meanwhile; run this one again")

// begin replaces the run's record with a pending one, unless any record has changed since it was read.
func (h *history) begin(ctx context.Context, s span, window []marked) error {
	before := h.runs
	encoded, err := json.Marshal(s)
	if err != nil {
		return err
	}
	return h.change(ctx, func(tx warehouse.Tx) error {
		if !slices.EqualFunc(before, h.runs, func(a, b recorded) bool {
			return a.run == b.run && a.attempt == b.attempt && a.pending == b.pending
		}) {
			return errOvertaken
		}
		_, err := tx.Exec(ctx, "delete from "+historyTable+" where "+h.ofRun)
		chunk := 0
		insert := func(data []byte) {
			if err == nil {
				_, err = tx.Exec(ctx, fmt.Sprintf("insert into %s values (%s, %s, %d, %d, %d, %s, 1, %s)",
					historyTable, h.key, h.literal(h.run), chunk, historyFormat, h.position(), h.literal(h.attempt),
					h.literal(string(data))))
			}
			chunk++
		}
		insert(encoded)
		for some := range slices.Chunk(window, chunkRows) {
			var packed []byte
			for _, row := range some {
				packed = hex.AppendEncode(packed, row.digest[:])
			}
			insert(packed)
		}
		return err
	})
}

func (h *history) finish(ctx context.Context) error {
	return h.change(ctx, func(tx warehouse.Tx) error {
		updated, err := tx.Exec(ctx,
			"update "+historyTable+" set pending = 0 where "+h.ofRun+" and chunk = 0 and attempt = "+
				h.literal(h.attempt))
		if err == nil && updated != 1 {
			return errOvertaken
		}
		return err
	})
}

// retreat rolls a run back. It marks the run's record as pending, calls withdraw to remove its files, and then deletes
// the record.
func (h *history) retreat(ctx context.Context, withdraw func() error) error {
	err := h.change(ctx, func(tx warehouse.Tx) error {
		if last := len(h.runs) - 1; h.position() < last {
			return fmt.Errorf("%s has exported from this run's watermark; roll that back first", h.runs[last].run)
		}
		_, err := tx.Exec(ctx, "update "+historyTable+" set pending = 1 where "+h.ofRun+" and chunk = 0")
		return err
	})
	if err != nil {
		return err
	}
	if err := withdraw(); err != nil {
		return err
	}
	return h.change(ctx, func(tx warehouse.Tx) error {
		_, err := tx.Exec(ctx, "delete from "+historyTable+" where "+h.ofRun)
		return err
	})
}
