package engine_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/spec"
)

const aDayLater = 25 * time.Hour

func TestSealedRowsAreVerifiedEachDayAndAFindingAlertsOnce(t *testing.T) {
	w := books(t, "", plainDay)
	w.seal(theMonth)
	w.tickIn(0)
	w.altered[aDay.String()] = true
	w.tickIn(time.Hour, 23*time.Hour)
	w.wantSent(t)

	w.tickIn(aDayLater)
	if len(w.sent) != 1 || !strings.Contains(w.sent[0].Text, "g/1999-11-09, dw:g_rows: changed by something else") {
		t.Fatalf("sent %+v", w.sent)
	}
	if status := w.statusOf(aDay); !status.Altered() || time.Until(status.Verified.At) < 24*time.Hour {
		t.Errorf("the status has %+v", status.Verified)
	}

	// The finding is the same after a day on which it could not be looked for.
	w.reading = func(context.Context, []jobs.Slice) error { return errors.New("no route") }
	w.tickIn(2 * aDayLater)
	w.reading = nil
	w.tickIn(3*aDayLater, 4*aDayLater)
	w.wantEntries(theMonth, "altered", 1)

	w.altered[theMonth.String()] = true
	w.tickIn(5*aDayLater, 6*aDayLater)
	clear(w.altered)
	w.tickIn(7*aDayLater, 8*aDayLater)
	w.wantEntries(theMonth, "altered", 2)
	w.wantEntries(theMonth, "verified", 1)
	w.wantSent(t, spec.AlertAltered, spec.AlertAltered)
	if got := outline(w.certificateOf(theMonth).ExceptionDetails); !strings.HasPrefix(got, "~altered ~altered") {
		t.Errorf("with the rows put back, the exceptions are %s", got)
	}

	w.reopen(theMonth)
	w.reading = func(context.Context, []jobs.Slice) error { panic("a reopened run was verified") }
	w.tickIn(9 * aDayLater)
}

func TestADatabaseThatHangsStarvesNoOtherSeal(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := books(t, "", plainDay)
		w.seal(aDay)
		time.Sleep(time.Second)
		w.seal(theMonth)
		w.altered[theMonth.String()] = true
		w.reading = func(ctx context.Context, slices []jobs.Slice) error {
			if slices[0].Table == "g_rows" {
				<-ctx.Done()
			}
			return ctx.Err()
		}
		for range 4 {
			began := time.Now()
			w.tick()
			if took := time.Since(began); took > 50*time.Second {
				t.Fatalf("a tick took %s", took)
			}
			time.Sleep(time.Until(began.Add(time.Minute)))
		}
		if got := w.statusOf(theMonth).Verified.Summary(); got != "15 slices: 1 altered, 14 could not be read" {
			t.Errorf("the month has %s", got)
		}
		w.reading = nil
		time.Sleep(time.Hour)
		w.tick()
		if got := w.statusOf(aDay).Verified.Summary(); got != "1 slice: unchanged" {
			t.Errorf("an hour later, the day has %s", got)
		}
	})
}
