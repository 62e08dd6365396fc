// Package chart places an indicator's values over the cycles in a picture.
package chart

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/weir-etl/weir/shared/console/prose"
	"github.com/weir-etl/weir/shared/engine/queries"
	"github.com/weir-etl/weir/shared/evidence"
	"github.com/weir-etl/weir/shared/steps"
)

// Chart is a trend, laid out for the template "chart". Floats only place the marks.
type Chart struct {
	queries.Trend
	Title, Latest, Allowed string
	Fails                  bool
	Line                   string
	Marks                  []mark
	Ticks                  []tick
}

// mark is one cycle's value, over the band in which it would pass.
type mark struct {
	queries.Point
	X, Y                   float64
	Left, Width, Top, Tall float64
	Shown, Allowed         string
}

type tick struct {
	Y     float64
	Label string
}

// The plot's edges, in a picture of 320 by 132.
const plotLeft, plotRight, plotTop, plotBottom = 46.0, 316.0, 6.0, 110.0

// DrawAll lays out a chart for each trend.
func DrawAll(trends []queries.Trend) (charts []Chart) {
	for _, trend := range trends {
		charts = append(charts, draw(trend))
	}
	return charts
}

func draw(trend queries.Trend) Chart {
	c := Chart{Trend: trend, Title: prose.Heading(trend.Name)}
	if trend.Total {
		c.Title += ", in all"
	} else if len(trend.Member) > 0 {
		c.Title = strings.Join(trend.Member, " / ") + " · " + c.Title
	}
	least, most := extent(trend.Points)
	height := func(value float64) float64 {
		return tenth(plotBottom - (value-least)/(most-least)*(plotBottom-plotTop))
	}
	edge := func(text string, otherwise float64) float64 {
		if value, ok := plottable(text); ok {
			return min(max(height(value), plotTop), plotBottom)
		}
		return otherwise
	}
	width := (plotRight - plotLeft) / float64(len(trend.Points))
	pen := "M"
	for i, point := range trend.Points {
		left := plotLeft + width*float64(i)
		m := mark{
			Point: point, X: tenth(left + width/2), Left: tenth(left), Width: tenth(width), Shown: "no value",
			Allowed: allowed(point),
		}
		if m.Allowed != "" {
			m.Top = edge(point.High, plotTop)
			m.Tall = tenth(max(edge(point.Low, plotBottom)-m.Top, 1))
		}
		if point.Value == nil {
			m.Y = plotBottom
			pen = "M"
		} else {
			m.Y = edge(*point.Value, plotBottom)
			m.Shown = evidence.Readable(*point.Value)
			c.Line += fmt.Sprintf("%s%g %g", pen, m.X, m.Y)
			pen = "L"
		}
		c.Marks = append(c.Marks, m)
		c.Latest = m.Shown
		c.Allowed = m.Allowed
		c.Fails = point.Fault != ""
	}
	step := roundStep((most - least) / 4)
	for n := int64(math.Ceil(least / step)); float64(n)*step <= most && len(c.Ticks) < 5; n++ {
		c.Ticks = append(c.Ticks, tick{height(float64(n) * step), axisLabel(float64(n)*step, step)})
	}
	return c
}

// First and Last label the axis of cycles.
func (c Chart) First() mark { return c.Marks[0] }
func (c Chart) Last() mark  { return c.Marks[len(c.Marks)-1] }

func plottable(text string) (float64, bool) {
	value, err := strconv.ParseFloat(text, 64)
	return value, err == nil && math.Abs(value) < 1e300
}

// extent covers the values and their bands, with some room around them.
func extent(points []queries.Point) (least, most float64) {
	least, most = math.Inf(1), math.Inf(-1)
	for _, point := range points {
		for _, text := range []*string{point.Value, &point.Low, &point.High} {
			if text == nil {
				continue
			}
			if value, ok := plottable(*text); ok {
				least, most = min(least, value), max(most, value)
			}
		}
	}
	if least > most {
		return 0, 1
	}
	room := (most - least) / 8
	if room < math.Abs(most)*1e-9 || room == 0 {
		room = max(math.Abs(most)/20, 1)
	}
	return least - room, most + room
}

// roundStep is the first of 1, 2 or 5 times a power of ten that is no less than size.
func roundStep(size float64) float64 {
	power := math.Pow(10, math.Floor(math.Log10(size)))
	for _, times := range []float64{1, 2, 5} {
		if times*power >= size {
			return times * power
		}
	}
	return 10 * power
}

func axisLabel(value, step float64) string {
	unit, suffix := 1.0, ""
	for i, name := range []string{"k", "M", "bn", "tn"} {
		if size := math.Pow(1000, float64(i+1)); math.Abs(value) >= max(size, 1e5) {
			unit, suffix = size, name
		}
	}
	digits := max(0, -int(math.Floor(math.Log10(step/unit)+1e-9)))
	return steps.Grouped(strconv.FormatFloat(value/unit, 'f', digits, 64)) + suffix
}

func tenth(value float64) float64 { return math.Round(value*10) / 10 }

func allowed(point queries.Point) string {
	switch {
	case point.Low != "" && point.High != "":
		return evidence.Readable(point.Low) + " to " + evidence.Readable(point.High)
	case point.Low != "":
		return "at least " + evidence.Readable(point.Low)
	case point.High != "":
		return "at most " + evidence.Readable(point.High)
	}
	return ""
}
