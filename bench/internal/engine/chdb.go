package engine

/*
#cgo linux LDFLAGS: -ldl
#include <dlfcn.h>
#include <stdlib.h>

// libchdb is loaded at run time, so that building the benchmark does not need it.
static void (*set_signal_handlers_enabled)(int);
static void **(*connect_to)(int, char **);
static void (*close_conn)(void **);
static void *(*query)(void *, const char *, const char *);
static char *(*result_buffer)(void *);
static size_t (*result_length)(void *);
static const char *(*result_error)(void *);
static void (*destroy_query_result)(void *);

static void **conn;

// bench_open returns NULL, or what went wrong.
static const char *bench_open(const char *library, char *path_option) {
	void *lib = dlopen(library, RTLD_NOW | RTLD_LOCAL);
	if (!lib
		|| !(set_signal_handlers_enabled = dlsym(lib, "chdb_set_signal_handlers_enabled"))
		|| !(connect_to = dlsym(lib, "chdb_connect"))
		|| !(close_conn = dlsym(lib, "chdb_close_conn"))
		|| !(query = dlsym(lib, "chdb_query"))
		|| !(result_buffer = dlsym(lib, "chdb_result_buffer"))
		|| !(result_length = dlsym(lib, "chdb_result_length"))
		|| !(result_error = dlsym(lib, "chdb_result_error"))
		|| !(destroy_query_result = dlsym(lib, "chdb_destroy_query_result")))
		return dlerror();
	set_signal_handlers_enabled(0);
	char *argv[] = {"clickhouse", path_option};
	conn = connect_to(2, argv);
	return conn ? NULL : "chdb_connect failed";
}

static void *bench_query(const char *sql) { return query(*conn, sql, "JSONCompactEachRow"); }
static char *bench_buffer(void *result) { return result_buffer(result); }
static size_t bench_length(void *result) { return result_length(result); }
static const char *bench_error(void *result) { return result_error(result); }
static void bench_destroy(void *result) { destroy_query_result(result); }
static void bench_close(void) { close_conn(conn); }
*/
import "C"

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"runtime"
	"time"
	"unsafe"

	"github.com/basalt/basalt/bench/internal/answer"
)

// chdbLibrary is the one connection that a process can have to libchdb.
type chdbLibrary struct{}

// openClickHouse takes the library's path and the data folder.
func openClickHouse(args []string) (library, error) {
	runtime.LockOSThread() // ClickHouse keeps state for each calling thread.
	if message := C.bench_open(C.CString(args[0]), C.CString("--path="+args[1])); message != nil {
		return nil, errors.New(C.GoString(message))
	}
	return chdbLibrary{}, nil
}

func (chdbLibrary) close() error {
	C.bench_close()
	return nil
}

func (chdbLibrary) query(sql string) (Result, error) {
	text := C.CString(sql)
	defer C.free(unsafe.Pointer(text))
	start := time.Now()
	handle := C.bench_query(text)
	result := Result{Elapsed: time.Since(start)}
	defer C.bench_destroy(handle)
	if message := C.bench_error(handle); message != nil {
		return Result{}, errors.New(C.GoString(message))
	}
	output := C.GoBytes(unsafe.Pointer(C.bench_buffer(handle)), C.int(C.bench_length(handle)))
	decoder := json.NewDecoder(bytes.NewReader(output))
	decoder.UseNumber()
	for decoder.More() {
		var cells []any
		if err := decoder.Decode(&cells); err != nil {
			return Result{}, err
		}
		row := make(answer.Row, len(cells))
		for i, cell := range cells {
			row[i] = answer.Value{Text: fmt.Sprint(cell), Null: cell == nil}
		}
		result.Rows = append(result.Rows, row)
	}
	return result, nil
}
