package reports

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"io/fs"
	"time"

	"github.com/weir-etl/weir/shared/blobs"
	"github.com/weir-etl/weir/shared/engine/definitions"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/refusal"
)

// draft is where the work on a report stands between two calls. It stays with the server, since what it holds will be
// signed.
type draft struct {
	Format  int     `json:"format"`
	Request Request `json:"request"`
	Cover   Cover   `json:"cover"`
	// Stage is a place in stages, and Done how much of that one is done.
	Stage int `json:"stage"`
	Done  int `json:"done"`

	// Versions is the history of the definitions, the earliest first.
	Versions   []definitions.Version `json:"versions"`
	Timetables map[string]timetable  `json:"timetables"`
	// Runs are those to read. Cycles counts them together with the missing ones.
	Runs   []listedRun `json:"runs"`
	Cycles int         `json:"cycles"`
	// Through is the period's end or, if that is later, the last change to one of its runs.
	Through time.Time `json:"through"`
	// Slices counts those to verify.
	Slices int `json:"slices"`
	// Parts names what each call has found.
	Parts []part `json:"parts"`
}

// part names the stored Contents of one call.
type part struct {
	ID     string `json:"id"`
	Slices int    `json:"slices"`
}

// listedRun is a run that the report must read.
type listedRun struct {
	ID   jobs.RunID `json:"id"`
	Ends time.Time  `json:"ends"`
	// Outside is set for a run of another period, of which only what was done to it in this one counts.
	Outside bool `json:"outside,omitempty"`
}

// Each of these, with a random id, names a blob that lasts for a day.
const (
	draftBlob  = blobs.Downloads + "/report-draft-"
	partBlob   = blobs.Downloads + "/report-part-"
	coverBlob  = blobs.Downloads + "/report-cover-"
	signedBlob = blobs.Downloads + "/report-signed-"
)

// adjourn stores what the call has found, and the draft as it now stands.
func (s *sitting) adjourn(ctx context.Context, stage string, total int) (Progress, error) {
	id := rand.Text()
	s.Parts = append(s.Parts, part{ID: id, Slices: len(s.found.Slices)})
	if err := s.store(ctx, partBlob+id, s.found); err != nil {
		return Progress{}, err
	}
	return Progress{Resume: id, Stage: stage, Done: s.Done, Total: total}, s.store(ctx, draftBlob+id, s.draft)
}

func (w *Writer) store(ctx context.Context, name string, value any) error {
	encoded, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return w.records.Blobs.Put(ctx, name, encoded)
}

func (w *Writer) read(ctx context.Context, kind, id string) ([]byte, error) {
	encoded, err := w.records.ReadBlob(ctx, kind+id)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, refusal.NotFoundf("there is no such report. One is kept for only a day, so ask for it again")
	}
	return encoded, err
}

func (w *Writer) load(ctx context.Context, kind, id string, into any) error {
	encoded, err := w.read(ctx, kind, id)
	if err != nil {
		return err
	}
	return state.DecodeVersioned(encoded, "this report", Format, into)
}

// Signed returns the JSON of a finished report.
func (w *Writer) Signed(ctx context.Context, id string) (json.RawMessage, error) {
	return w.read(ctx, signedBlob, id)
}

// CoverOf returns the first page of a finished report, and does not read the rest.
func (w *Writer) CoverOf(ctx context.Context, id string) (cover Cover, err error) {
	err = w.load(ctx, coverBlob, id, &cover)
	return cover, err
}
