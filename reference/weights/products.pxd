cpdef check_size(source, target, width)
