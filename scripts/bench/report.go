package main

import (
	"fmt"
	"os"
	"slices"
	"text/tabwriter"
	"time"
)

// weir stands for Weir itself among a comparison's runners.
const weir = "weir"

// comparison is one piece of work, as Weir and its peers do it.
type comparison struct {
	work  string
	peers []string
	runs  map[string][]measure
}

type measure struct {
	elapsed time.Duration
	// cpu is that of the command and its children, without the database's.
	cpu       time.Duration
	peakBytes int64
}

func (b *bench) record(work, runner string, m measure) {
	at := slices.IndexFunc(b.comparisons, func(r *comparison) bool { return r.work == work })
	if at < 0 {
		at = len(b.comparisons)
		b.comparisons = append(b.comparisons, &comparison{work: work, runs: map[string][]measure{}})
	}
	r := b.comparisons[at]
	if runner != weir && r.runs[runner] == nil {
		r.peers = append(r.peers, runner)
	}
	r.runs[runner] = append(r.runs[runner], m)
}

func report(title string, comparisons []*comparison) error {
	if len(comparisons) == 0 {
		return nil
	}
	fmt.Printf("\n%s\n", title)
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 3, ' ', 0)
	fmt.Fprintln(table, "WORK\tWEIR\tITS CPU\tPEAK MEMORY\tPEER\tPEER'S TIME\tWEIR'S SPEED")
	for _, r := range comparisons {
		var peak int64
		var cpu time.Duration
		for _, m := range r.runs[weir] {
			peak = max(peak, m.peakBytes)
			cpu += m.cpu / time.Duration(len(r.runs[weir]))
		}
		ours := median(r.runs[weir])
		if peak == 0 {
			// A call to a server has no process of its own.
			fmt.Fprintf(table, "%s\t%.1f ms\t\t", r.work, ours*1000)
		} else {
			fmt.Fprintf(table, "%s\t%.3f s\t%.3f s\t%d MB", r.work, ours, cpu.Seconds(), peak/1e6)
		}
		if len(r.peers) == 0 {
			fmt.Fprintln(table, "\t\t\t")
		}
		for i, peer := range r.peers {
			if i > 0 {
				fmt.Fprint(table, "\t\t\t")
			}
			theirs := median(r.runs[peer])
			fmt.Fprintf(table, "\t%s\t%.3f s\t%.2fx\n", peer, theirs, theirs/ours)
		}
	}
	return table.Flush()
}

// median is in seconds.
func median(runs []measure) float64 {
	times := make([]time.Duration, len(runs))
	for i, m := range runs {
		times[i] = m.elapsed
	}
	slices.Sort(times)
	return (times[(len(times)-1)/2] + times[len(times)/2]).Seconds() / 2
}
