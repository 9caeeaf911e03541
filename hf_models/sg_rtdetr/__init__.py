"""SG-RTDETR, the sorter. Imports nothing here, so that `detections` loads without PyTorch."""
