// Package graph places a run's steps, and the edges between them, in a picture.
package graph

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/weir-etl/weir/shared/console/prose"
	"github.com/weir-etl/weir/shared/engine/queries"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/spec"
)

// Graph is a run's steps, laid out for the template "graph": a lane for each layer, read from left to right and
// from top to bottom.
type Graph struct {
	Label         string
	Width, Height int
	Lanes         []lane
	Crowds        []crowd
	Nodes         []*Node
	Edges         []edge
}

type box struct{ X, Y, W, H int }

// crowd holds the tiles of a stage that has too many steps to name.
type crowd struct {
	box
	Label string
}

type lane struct {
	box
	Name string
}

// Node is a step. A page may set Link, Mark and Note.
type Node struct {
	box
	queries.StepStatus
	Link string
	// Mark is "picked", "affected" or "faded". Note takes the place of the kind and status under the name.
	Mark, Note string
	// Tile is set for a step in a crowd, which has room only for its status.
	Tile bool

	depth, column int
	// track keeps its edges apart from its neighbours', where they run down the side of a column.
	track int
	// anchor is where its edges meet it: its own box, or its crowd's.
	anchor box
}

// Gate tells whether the step is an audit.
func (n *Node) Gate() bool { return n.Kind == spec.KindAudit }

type edge struct{ Path, From, To string }

const (
	nodeWidth, nodeHeight = 164, 42
	tileSize, tilesAcross = 26, 6
	nodeGap, stageGap     = 6, 22
	columnGap, lanePad    = 44, 18
	laneHead              = 36
	// A stage with more steps than crowded becomes tiles. A lane taller than tallest goes on in another column.
	crowded = 10
	tallest = 640
	// With no more stages than roomy, each has a column of its own.
	roomy = 6
)

// Draw lays out steps. decorate, which may be nil, is called on each before it is placed.
func Draw(label string, steps []queries.StepStatus, decorate func(*Node)) Graph {
	g := Graph{Label: label}
	byName := map[string]*Node{}
	for _, step := range steps {
		n := &Node{StepStatus: step}
		if decorate != nil {
			decorate(n)
		}
		g.Nodes = append(g.Nodes, n)
		byName[step.Name] = n
	}
	for _, n := range g.Nodes {
		n.measure(byName)
	}
	g.place(stagesByLane(g.Nodes))
	g.connect(byName)
	return g
}

// measure finds the longest way to a step. One with no layer joins the lane of its last need.
func (n *Node) measure(byName map[string]*Node) {
	if n.depth > 0 {
		return
	}
	n.depth = 1
	inherited := ""
	for _, name := range n.Needs {
		if need := byName[name]; need != nil {
			need.measure(byName)
			if need.depth >= n.depth {
				n.depth = need.depth + 1
				inherited = need.Layer
			}
		}
	}
	n.Layer = cmp.Or(n.Layer, inherited)
}

// stage is steps of one lane that do not need each other.
type stage []*Node

func stagesByLane(nodes []*Node) (lanes [][]stage) {
	// Lanes are in the order in which they end, so that a layer with one early step does not jump ahead.
	last := map[string]int{}
	for _, n := range nodes {
		last[n.Layer] = max(last[n.Layer], n.depth)
	}
	sorted := slices.SortedStableFunc(slices.Values(nodes), func(a, b *Node) int {
		return cmp.Or(last[a.Layer]-last[b.Layer], cmp.Compare(a.Layer, b.Layer), a.depth-b.depth)
	})
	for i, n := range sorted {
		if i == 0 || n.Layer != sorted[i-1].Layer {
			lanes = append(lanes, nil)
		}
		stages := &lanes[len(lanes)-1]
		if len(*stages) == 0 || n.depth != sorted[i-1].depth {
			*stages = append(*stages, nil)
		}
		(*stages)[len(*stages)-1] = append((*stages)[len(*stages)-1], n)
	}
	return lanes
}

func (g *Graph) place(lanes [][]stage) {
	spread := len(slices.Concat(lanes...)) <= roomy
	top := laneHead
	if len(lanes) == 1 && lanes[0][0][0].Layer == "" {
		top = lanePad
	}
	x := lanePad
	column := 0
	for _, stages := range lanes {
		left := x - lanePad
		y := top
		width := 0
		for i, steps := range stages {
			if i > 0 && (spread || y > tallest || len(steps) > crowded*tilesAcross) {
				x += width + columnGap
				y = top
				width = 0
				column++
			}
			filled := g.placeStage(steps, x, y, column)
			y += filled.H + stageGap
			width = max(width, filled.W)
			g.Height = max(g.Height, y-stageGap+lanePad)
		}
		g.Width = x + width + lanePad
		g.Lanes = append(g.Lanes, lane{box{X: left, W: g.Width - left}, stages[0][0].Layer})
		x += width + columnGap
		column++
	}
}

// placeStage places a stage's steps in a column, and returns the room that they fill. In a crowd, only the steps that
// most need to be seen keep their names.
func (g *Graph) placeStage(steps stage, x, top, column int) box {
	var tiles stage
	y := top
	named := 0
	for _, n := range steps {
		n.column = column
		notable := n.Status == state.Failed || n.Status == state.Waiting || n.Status == state.Running
		n.Tile = len(steps) > crowded && n.Mark != "picked" && (!notable || named >= crowded)
		if n.Tile {
			tiles = append(tiles, n)
			continue
		}
		n.box = box{x, y, nodeWidth, nodeHeight}
		n.track = named % 3
		n.anchor = n.box
		y += nodeHeight + nodeGap
		named++
	}
	if len(tiles) == 0 {
		return box{x, top, nodeWidth, y - nodeGap - top}
	}
	const inset, head, mostRows = (nodeWidth - tilesAcross*tileSize) / 2, 26, 20
	across := max(tilesAcross, (len(tiles)+mostRows-1)/mostRows)
	frame := box{x, y, across*tileSize + 2*inset, (len(tiles)+across-1)/across*tileSize + head + inset}
	for i, n := range tiles {
		n.box = box{x + inset + i%across*tileSize, y + head + i/across*tileSize, tileSize, tileSize}
		n.anchor = frame
	}
	g.Crowds = append(g.Crowds, crowd{
		frame, fmt.Sprintf("%s and %d more", prose.Shorten(tiles[0].Name, 2*across), len(tiles)-1),
	})
	return box{x, top, frame.W, y + frame.H - top}
}

func (g *Graph) connect(byName map[string]*Node) {
	drawn := map[[2]box]bool{}
	for _, to := range g.Nodes {
		for _, name := range to.Needs {
			if from := byName[name]; from != nil && !drawn[[2]box{from.anchor, to.anchor}] {
				drawn[[2]box{from.anchor, to.anchor}] = true
				g.Edges = append(g.Edges, edge{
					curve(from.anchor, to.anchor, from.column == to.column, from.track), from.Name, to.Name,
				})
			}
		}
	}
}

func curve(from, to box, sameColumn bool, track int) string {
	y1, y2 := from.Y+from.H/2, to.Y+to.H/2
	switch {
	case sameColumn && to.Y-from.Y-from.H == stageGap:
		return fmt.Sprintf("M%d %dV%d", from.X+nodeWidth/2, from.Y+from.H, to.Y)
	case sameColumn:
		return fmt.Sprintf("M%d %dh-%dq-4 0 -4 4V%dq0 4 4 4h%[3]d", from.X, y1+8, 12-4*track, y2-4)
	}
	x1, x2 := from.X+from.W, to.X
	return fmt.Sprintf("M%d %dC%d %[2]d %[4]d %[5]d %[6]d %[5]dh6", x1, y1, x1+columnGap/2, x2-6-columnGap/2, y2, x2-6)
}
