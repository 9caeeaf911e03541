from tomatoscope.ui import serve

if __name__ == "__main__":
    serve()
