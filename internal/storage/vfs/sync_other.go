//go:build !linux

package vfs

func (osFile) StartWriteBack(int64, int64) {}
