// Package storetest is the suite that every store adapter passes.
package storetest

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"testing"

	"github.com/weir-etl/weir/shared/store"
)

// Run tests an adapter. Each call of open returns an empty store.
func Run(t *testing.T, open func(t *testing.T) store.Store) {
	for name, test := range map[string]func(tester){
		"conditions":  conditions,
		"all or none": allOrNone,
		"listing":     listing,
		"large items": largeItems,
		"limits":      limits,
		"contention":  contention,
	} {
		t.Run(name, func(t *testing.T) { test(tester{t, open(t)}) })
	}
}

type tester struct {
	*testing.T
	store store.Store
}

func key(sort string) store.Key { return store.Key{Partition: "p", Sort: sort} }

func put(sort string, condition store.Revision, value string) store.Write {
	return store.Write{Key: key(sort), If: condition, Value: []byte(value)}
}

func (t tester) commit(want error, writes ...store.Write) {
	t.Helper()
	if err := t.store.Commit(t.Context(), writes...); !errors.Is(err, want) {
		t.Fatalf("commit: got %v, want %v", err, want)
	}
}

func (t tester) holds(sort, want string) store.Revision {
	t.Helper()
	item, err := t.store.Get(t.Context(), key(sort))
	if err != nil || string(item.Value) != want || item.Key != key(sort) ||
		(item.Revision == store.Absent) != (want == "") {
		t.Fatalf("get %s: got %+v, %v; want %q", sort, item, err, want)
	}
	return item.Revision
}

func conditions(t tester) {
	t.holds("a", "")
	t.commit(nil, put("a", store.Absent, "1"))
	t.commit(store.ErrConflict, put("a", store.Absent, "2"))
	first := t.holds("a", "1")
	t.commit(nil, put("a", first, "1"))
	t.commit(store.ErrConflict, put("a", first, "3"))
	t.commit(store.ErrConflict, store.Write{Key: key("a"), If: first})
	t.commit(store.ErrConflict, store.Write{Key: key("a"), If: store.Absent})
	t.commit(nil, store.Write{Key: key("a"), If: t.holds("a", "1")})
	t.commit(store.ErrConflict, put("a", first, "4"))
	t.commit(nil, store.Write{Key: key("a"), If: store.Any})
	t.commit(nil, put("a", store.Any, "1"))
	t.commit(store.ErrConflict, put("a", first, "5"))
	t.commit(nil, put("a", store.Any, "\x00\xff"))
	t.holds("a", "\x00\xff")
}

func allOrNone(t tester) {
	t.commit(nil, put("a", store.Absent, "1"), put("b", store.Absent, "1"))
	t.commit(store.ErrConflict, store.Write{Key: key("a"), If: store.Any},
		put("c", store.Absent, "1"), put("b", store.Absent, "2"))
	t.holds("a", "1")
	t.holds("b", "1")
	t.holds("c", "")
}

func listing(t tester) {
	all := []string{"B", "a", "a%", "a/1", "a/10", "a/2", "a/中", "a0", "a_", "b", "b c", "b/c"}
	writes := []store.Write{{Key: store.Key{Partition: "p2", Sort: "a/3"}, Value: []byte("x")}}
	for _, sort := range all {
		writes = append(writes, put(sort, store.Absent, sort))
	}
	t.commit(nil, writes...)
	for _, test := range []struct {
		query store.Query
		want  []string
	}{
		{store.Query{}, all},
		{store.Query{Prefix: "a/"}, all[3:7]},
		{store.Query{Prefix: "a%"}, []string{"a%"}},
		{store.Query{Prefix: "c"}, nil},
		{store.Query{After: "a0"}, all[8:]},
		{store.Query{After: "a~", Limit: 2}, []string{"b", "b c"}},
		{store.Query{After: "~"}, nil},
		{store.Query{After: "b c", Descending: true, Limit: 2}, []string{"b", "a_"}},
		{store.Query{After: "a$", Descending: true}, []string{"a", "B"}},
		{store.Query{After: "~", Descending: true, Limit: 1}, []string{"b/c"}},
		{store.Query{After: "A", Descending: true}, nil},
		{store.Query{Prefix: "b "}, []string{"b c"}},
		{store.Query{Prefix: "a/", After: "a/1", Limit: 2}, []string{"a/10", "a/2"}},
		{store.Query{Prefix: "a/", After: "a/11"}, []string{"a/2", "a/中"}},
		{store.Query{Prefix: "a/", Descending: true, Limit: 2}, []string{"a/中", "a/2"}},
		{store.Query{Prefix: "a/", Descending: true, After: "a/2"}, []string{"a/10", "a/1"}},
	} {
		test.query.Partition = "p"
		items, err := t.store.List(t.Context(), test.query)
		var got []string
		for _, item := range items {
			if item.Revision != t.holds(item.Key.Sort, string(item.Value)) {
				t.Errorf("%s is listed with another revision than it has", item.Key.Sort)
			}
			got = append(got, item.Key.Sort)
		}
		if err != nil || !slices.Equal(got, test.want) {
			t.Errorf("list %+v: got %q, %v; want %q", test.query, got, err, test.want)
		}
	}
}

// largeItems lists more than one DynamoDB page holds.
func largeItems(t tester) {
	value := bytes.Repeat([]byte("x"), store.MaxValueBytes)
	for i := range 5 {
		t.commit(nil, store.Write{Key: key(strconv.Itoa(i)), Value: value})
	}
	for limit, want := range map[int]int{0: 5, 4: 4} {
		items, err := t.store.List(t.Context(), store.Query{Partition: "p", Limit: limit})
		if err != nil || len(items) != want || !bytes.Equal(items[want-1].Value, value) {
			t.Errorf("limit %d: got %d items, %v; want %d whole ones", limit, len(items), err, want)
		}
	}
}

func limits(t tester) {
	var many []store.Write
	for i := range store.MaxWrites + 1 {
		many = append(many, put(strconv.Itoa(i), store.Absent, "x"))
	}
	for name, writes := range map[string][]store.Write{
		"too many":  many,
		"too big":   {{Key: key("0"), Value: make([]byte, store.MaxValueBytes+1)}},
		"key twice": {put("0", store.Any, "1"), put("0", store.Any, "2")},
		"empty key": {put("", store.Any, "1")},
	} {
		if err := t.store.Commit(t.Context(), writes...); err == nil || errors.Is(err, store.ErrConflict) {
			t.Errorf("%s: got %v, want a refusal", name, err)
		}
	}
	t.holds("0", "")
	t.commit(nil, many[:store.MaxWrites]...)
}

// contention counts up from several goroutines. Each number is also a key, so one given out twice shows.
func contention(t tester) {
	const writers, each = 4, 8
	var group sync.WaitGroup
	for range writers {
		group.Go(func() {
			for done := 0; done < each; {
				item, err := t.store.Get(t.Context(), key("count"))
				if err == nil {
					count, _ := strconv.Atoi(string(item.Value))
					next := strconv.Itoa(count + 1)
					err = t.store.Commit(t.Context(), put("count", item.Revision, next),
						put("entry/"+next, store.Any, next))
				}
				if err == nil {
					done++
				} else if !errors.Is(err, store.ErrConflict) {
					t.Error(err)
					return
				}
			}
		})
	}
	group.Wait()
	t.holds("count", fmt.Sprint(writers*each))
	entries, err := t.store.List(t.Context(), store.Query{Partition: "p", Prefix: "entry/"})
	if err != nil || len(entries) != writers*each {
		t.Errorf("got %d entries, %v; want %d", len(entries), err, writers*each)
	}
}
