package chart

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/weir-etl/weir/shared/engine/queries"
)

func TestAChartHoldsAnyFigures(t *testing.T) {
	figures := rapid.SampledFrom([]string{
		"", "0", "-5", "0.00000001", "782", "1000000000000000000000.01", "1000000000000000000000.02",
		"1" + strings.Repeat("0", 400),
	})
	rapid.Check(t, func(t *rapid.T) {
		var trend queries.Trend
		for range rapid.IntRange(1, 14).Draw(t, "points") {
			point := queries.Point{Low: figures.Draw(t, "low"), High: figures.Draw(t, "high")}
			if value := figures.Draw(t, "value"); value != "" {
				point.Value = &value
			}
			trend.Points = append(trend.Points, point)
		}
		c := draw(trend)
		for _, m := range c.Marks {
			if !(m.Y >= plotTop && m.Y <= plotBottom && m.Top+m.Tall <= plotBottom+1) || len(c.Ticks) == 0 {
				t.Fatalf("got %+v, with the ticks %v", m, c.Ticks)
			}
		}
	})
}
