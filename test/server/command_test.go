package server_test

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/basalt/basalt/internal/node/nodetest"
)

func TestServe(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "new", "data")
	server := serve(t, dir, "")
	file := filepath.Join(dir, "password")
	password := strings.TrimSpace(string(must(os.ReadFile(file))))
	if mode := must(os.Stat(file)).Mode(); mode != 0o600 || len(password) < 20 || strings.Contains(server.banner, password) {
		t.Errorf("the password %q is in a file of mode %v, and the server printed:\n%s", password, mode, server.banner)
	}
	wantText(t, server.banner, file, "psql postgres://basalt@"+server.addr+"/basalt")
	nodetest.Query(t, connect(t, urlAt(server.addr, password)), "CREATE TABLE t AS SELECT 1 AS a")

	for _, args := range [][]string{{"serve", "--listen", "127.0.0.1:0"}, {"sql", "-c", "SELECT 1"}} {
		if got := finish(basalt(t, append(args, "--data", dir)...), ""); got.status != 1 || !strings.Contains(got.err, "in use") {
			t.Errorf("%v on a folder in use: %+v", args, got)
		}
	}

	for _, signal := range []os.Signal{syscall.SIGINT, syscall.SIGTERM} {
		busy := hijack(t, urlAt(server.addr, password))
		for _, sql := range []string{"BEGIN; INSERT INTO t VALUES (2)", endless} {
			busy.Frontend.Send(messageOf(sql))
		}
		check(t, busy.Frontend.Flush())
		for spell(must(busy.Frontend.Receive())) != "ready T" {
			continue
		}
		dial(t, server.addr) // Nor does a client that never logs in hold the server up.
		if status := server.stop(signal); status != 0 {
			t.Errorf("%v gave exit status %d", signal, status)
		}
		for spell(must(busy.Frontend.Receive())) != "FATAL 57P01" {
			continue
		}
		server = serve(t, dir, "only the first start takes a password")
		wantRows(t, connect(t, urlAt(server.addr, password)), "SELECT a FROM t", "1")
	}
}

func TestGivenPasswordIsNotKept(t *testing.T) {
	t.Parallel()
	const password = "pässword of my own"
	dir := t.TempDir()
	server := serve(t, dir, password)
	client := func(password string) outcome {
		cmd := basalt(t, "sql", "postgres://basalt@"+server.addr+"/basalt", "--format", "csv", "-c", "SELECT 1 AS a")
		cmd.Env = append(cmd.Env, "BASALT_PASSWORD="+password)
		return finish(cmd, "")
	}
	for given, want := range map[string]string{"": "needs a password", "wrong": "authentication failed"} {
		if got := client(given); got.status != 1 || !strings.Contains(got.err, want) {
			t.Errorf("password %q: %+v", given, got)
		}
	}
	if got := client(password); got != (outcome{out: "a\n1\n"}) {
		t.Errorf("%+v", got)
	}
	server.stop(syscall.SIGTERM)
	check(t, filepath.WalkDir(dir, func(path string, entry os.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && strings.Contains(string(must(os.ReadFile(path))), password) {
			t.Errorf("%s holds the password", path)
		}
		return err
	}))
}

func TestUsersOwnFilesStay(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"password", "data/sales.csv", "meta/notes.txt"} {
		dir := t.TempDir()
		path := filepath.Join(dir, name)
		check(t, os.MkdirAll(filepath.Dir(path), 0o700))
		check(t, os.WriteFile(path, []byte("mine"), 0o600))
		got := finish(basalt(t, "sql", "--data", dir, "-c", "VACUUM"), "")
		if text, err := os.ReadFile(path); string(text) != "mine" || got.status != 0 && !strings.Contains(got.err, dir) {
			t.Errorf("%s holds %q, %v, after %+v", name, text, err, got)
		}
	}
}

func TestSQLWithNoServer(t *testing.T) {
	t.Parallel()
	dir, saved := t.TempDir(), filepath.Join(t.TempDir(), "saved.csv")
	script := writeFile(t, "script.sql", "CREATE TABLE t (a int, b text);\nCOPY t FROM STDIN;\n1\tx\n\\.\n\nSELECT a,\n  nothing FROM t;\nDROP TABLE t;\n")
	for _, c := range []struct {
		args  []string
		stdin string
		want  outcome
	}{
		{[]string{"-f", script}, "", outcome{"CREATE TABLE\nCOPY 1\n", "script.sql:6: ERROR:  column \"nothing\" does not exist [42703]\nLINE 7:", 1}},
		{[]string{"-c", "COPY t FROM STDIN CSV"}, "2,\n", outcome{out: "COPY 1\n"}},
		{[]string{"-c", "COPY t FROM STDIN CSV"}, "3,\nx,\n", outcome{"", "STDIN, line 2, column a", 1}},
		{[]string{"--format", "csv"}, "SELECT * FROM t", outcome{out: "a,b\n1,x\n2,\n"}},
		{[]string{"--format", "json", "-c", "SELECT * FROM t WHERE a = 2"}, "", outcome{out: "[\n{\"a\":2,\"b\":null}\n]\n"}},
		{[]string{"--format", "csv", "-c", `\d t`}, "", outcome{out: "schema,column,type,not_null,default\npublic,a,integer,f,\npublic,b,text,f,\n"}},
		{[]string{"-c", `\copy t TO '` + saved + `' CSV`, "-c", `\copy t FROM '` + saved + `' CSV`}, "", outcome{out: "COPY 2\nCOPY 2\n"}},
		{[]string{"-c", "BEGIN; TRUNCATE t"}, "", outcome{"BEGIN\nTRUNCATE TABLE\n", "not committed", 0}},
		{[]string{"--format", "csv", "-c", "SELECT count(*) FROM t; SELECT 1 / 0; SELECT 2"}, "", outcome{"count\n4\n", "22012", 1}},
		{[]string{"--format", "xml"}, "", outcome{"", "json", 1}},
		{[]string{"--memory", "4"}, "", outcome{"", "32 MiB", 1}},
	} {
		got := finish(basalt(t, append([]string{"sql", "--data", dir}, c.args...)...), c.stdin)
		if got.out != c.want.out || got.status != c.want.status || !strings.Contains(got.err, c.want.err) || c.want.err == "" && got.err != "" {
			t.Errorf("%q:\n got %#v\nwant %#v", c.args, got, c.want)
		}
	}
}

func TestDemo(t *testing.T) {
	t.Parallel()
	scratch := t.TempDir()
	cmd := basalt(t, "demo", "--events", "50000")
	cmd.Env = append(cmd.Env, "TMPDIR="+scratch)
	got := finish(cmd, "")
	if left := must(os.ReadDir(scratch)); got.status != 0 || got.err != "" || len(left) > 0 {
		t.Fatalf("%+v, leaving %v", got, left)
	}
	wantText(t, got.out, "COPY 50000", "  50000 | ", "bought_in_week_1 | visitors", "Time: ")
}
