package text

import (
	"crypto/md5"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/hex"
	"hash"
	"hash/crc32"

	"github.com/basalt/basalt/internal/function"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/vector"
)

func init() {
	for _, t := range stringTypes {
		total("md5", "The MD5 digest, in hexadecimal.", eachRow(func(args vectors, out *vector.Vector, row int) error {
			sum := md5.Sum(args[0].Bytes(row))
			hex.Encode(out.AllocBytes(row, 2*len(sum)), sum[:])
			return nil
		}), types.Text, t)
	}
	for bits, newHash := range map[string]func() hash.Hash{"224": sha256.New224, "256": sha256.New, "384": sha512.New384, "512": sha512.New} {
		total("sha"+bits, "The SHA-"+bits+" digest.", digest(newHash), types.Bytea, types.Bytea)
	}
	total("crc32", "The CRC-32 checksum.", checksum(crc32.IEEE), types.Int8, types.Bytea)
	total("crc32c", "The CRC-32C checksum.", checksum(crc32.Castagnoli), types.Int8, types.Bytea)
}

func digest(newHash func() hash.Hash) preparer {
	return func(*function.Call) (function.Kernel, error) {
		h := newHash()
		return function.Appending(func(dst []byte, args vectors, row int) ([]byte, error) {
			h.Reset()
			h.Write(args[0].Bytes(row))
			return h.Sum(dst), nil
		}), nil
	}
}

func checksum(polynomial uint32) preparer {
	return func(call *function.Call) (function.Kernel, error) {
		table := crc32.MakeTable(polynomial)
		return measuring(func(s []byte, _ vectors, _ int) int { return int(crc32.Checksum(s, table)) })(call)
	}
}
