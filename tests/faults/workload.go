package faults

import (
	"github.com/weir-etl/weir/shared/jobs"

	_ "embed"
	"os"
	"path/filepath"
	"strings"
	"time"
)

//go:embed weir.yaml
var pipeline string

// writeProject varies the pipeline by the seed. One trial in five leaves three modes unheld, and where there is a
// worker, one in two has it run the gate.
func (t *Trial) writeProject() {
	var host, gateHost, hold string
	if t.runtime.Host != "" {
		host = "host: " + t.runtime.Host
	}
	if t.dice.IntN(2) == 0 {
		gateHost = host
	}
	t.held = []string{"sales", "counts", "fees", "plans", "hits"}
	if t.Seed%5 == 0 {
		hold = "hold: false"
	} else {
		t.held = append(t.held, "prices", "accounts", "orders")
	}
	project := strings.NewReplacer("@DW@", t.runtime.Connect(t.dw.url), "@CRM@", t.runtime.Connect(t.crm.url),
		"@FILES@", t.runtime.Files.URL(), "@PIPE@", t.strays.path, "#HOST", host,
		"#GATE", gateHost, "#HOLD", hold).Replace(pipeline)
	t.must(os.WriteFile(filepath.Join(t.Dir, "weir.yaml"), []byte(project), 0o600))
	for name, rows := range firstState() {
		t.exec(t.dw, "create table %s (id bigint, n bigint)", name)
		t.exec(t.dw, "insert into %s values %s", name, rows.values(""))
	}
	t.exec(t.dw, "create table beats (cycle varchar(20))")
	t.exec(t.crm, "create table orders (id bigint primary key, n bigint, changed bigint)")
}

func approved(c *cycle, d delivery) {
	c.toGate(d, c.start)
	c.pass(c.approve)
}

// courses are what an operator may do with a cycle's files.
var courses = []func(*cycle, delivery){
	approved,
	(*cycle).abandon,
	func(c *cycle, d delivery) {
		c.toGate(d.spoilt(), c.start)
		c.pass(c.skip)
	},
	func(c *cycle, d delivery) {
		c.toGate(d.spoilt(), c.start)
		c.toGate(d.correctedFromAppend(c.dice), c.sendBack)
		c.pass(c.approve)
		c.rollBack()
	},
	func(c *cycle, d delivery) {
		c.toGate(d.spoilt(), c.start)
		c.refuse()
		c.toGate(d.corrected(c.dice), c.rerun)
		c.pass(c.approve)
	},
	func(c *cycle, d delivery) {
		c.toGate(d.spoilt(), c.start)
		c.refuse()
		c.giveUp(c.stop)
	},
	func(c *cycle, d delivery) {
		c.toGate(d, c.start)
		c.refuse()
		c.giveUp(c.delete)
	},
	func(c *cycle, d delivery) {
		approved(c, d)
		c.toGate(d.corrected(c.dice), c.rerun)
		c.pass(c.approve)
	},
	func(c *cycle, d delivery) {
		approved(c, d)
		c.toGate(d.corrected(c.dice).spoilt(), c.rerun)
		c.refuse()
		c.giveUp(c.stop)
	},
	func(c *cycle, d delivery) {
		c.toGate(d, c.start)
		c.abandonApproved()
		c.toGate(d.corrected(c.dice), c.start)
		c.pass(c.approve)
	},
}

// work runs one cycle after another until it calls calm, and takes every course once before it takes any again.
func (t *Trial) work(calm func()) {
	day := 0
	standing := firstState()
	orders := table(nil)
	next := func(course func(*cycle, delivery)) {
		day++
		date := time.Date(2026, 1, day, 0, 0, 0, 0, time.UTC)
		c := &cycle{
			Trial: t, id: jobs.RunID{Group: "daily", Cycle: date.Format(time.DateOnly)},
			before: standing, now: standing,
		}
		orders = t.changeOrders(orders, int64(day))
		course(c, newDelivery(t.dice, int64(day), date.Format("20060102"), orders))
		standing = c.now
	}
	for turns := t.dice.Perm(len(courses)); day == 0 || t.own.total() < t.Faults ||
		t.EveryCourse && day < len(courses); {
		next(courses[turns[day%len(turns)]])
		if t.Faults == 0 {
			t.checkNothingHeld()
		}
	}
	calm()
	// With no server, what a fault kept from being dropped waits for a run that succeeds.
	if t.server == nil && t.heldLeft() != nil {
		t.note("(runs added to drop held rows)", 1)
		next(approved)
	}
}

// changeOrders adds and changes some orders in the source. Each day is far enough from the last to be outside the
// overlap.
func (t *Trial) changeOrders(orders table, day int64) table {
	changed := someRows(t.dice, day*keys/3, keys)
	var ids []string
	for _, r := range changed {
		ids = append(ids, itoa(r.id))
	}
	t.exec(t.crm, "delete from orders where id in (%s)", strings.Join(ids, ", "))
	t.exec(t.crm, "insert into orders values %s", changed.values(", "+itoa(day*10)))
	return upsert(orders, changed)
}
