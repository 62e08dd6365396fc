package spec

import (
	"strings"

	"github.com/weir-etl/weir/shared/calendar"
)

func (p *parser) resolveTransfer(n *node, transfer *Transfer) {
	if transfer.Delete && n.has("archive") {
		p.fault(n.key("delete"), "archive moves the sources, so there is nothing left to delete; keep one")
	}
	p.location(n.get("from"), transfer.From.Connection)
	for key, place := range map[string]*Destination{"to": transfer.To, "backup": transfer.Backup} {
		if place == nil {
			continue
		}
		at := n.get(key)
		p.location(at, place.Connection)
		if at.has("file") && at.has("folder") {
			p.fault(at.key("file"), "%s has both folder and file; keep one", key)
		} else if *place == (Destination{Existing: place.Existing}) {
			p.fault(at, "%s needs a folder, a file or a connection", key)
		}
	}
}

// location checks the connection, if any, of a mapping that names files.
func (p *parser) location(n *node, name string) {
	if !n.has("connection") {
		return
	}
	if engine, _ := p.connection(n.get("connection"), name); engine != "" {
		p.fault(n.get("connection"), "the connection %s is a database, but files need one that is file:, s3://, sftp://, ftp:// or ftps://", name)
	}
}

func (p *parser) checkTransfer(n *node, transfer *Transfer, macros calendar.Macros) {
	p.checkPath(n.get("from"), "file", transfer.From.File, macros)
	p.checkPath(n.get("from"), "ready", transfer.From.Ready, macros)
	p.checkOnePath(n, "archive", transfer.Archive, macros)
	for key, place := range map[string]*Destination{"to": transfer.To, "backup": transfer.Backup} {
		if place != nil {
			p.checkOnePath(n.get(key), "folder", place.Folder, macros)
			p.checkOnePath(n.get(key), "file", place.File, macros)
			if strings.HasSuffix(place.File, "/") {
				p.fault(n.get(key, "file"), "file ends in /; for a folder, write folder")
			}
		}
	}
}

func (p *parser) checkPath(parent *node, key, text string, macros calendar.Macros) {
	if parent.has(key) && p.filled(parent, key, text) {
		p.template(parent.get(key), text, macros.Path)
	}
}

// checkOnePath is checkPath for a place that is written to.
func (p *parser) checkOnePath(parent *node, key, text string, macros calendar.Macros) {
	p.checkPath(parent, key, text, macros)
	if strings.ContainsAny(text, "*?") {
		p.fault(parent.get(key), "%s is written to, so it cannot hold * or ?", key)
	}
}
